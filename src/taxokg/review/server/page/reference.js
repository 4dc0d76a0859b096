// The Quality and API views.
import { query, request } from "./api.js";
import { fill, h } from "./dom.js";

export function quality(main) {
  const place = h("div.scroll");
  fill(main, place);
  // The server draws this, since `evaluate` writes the same. It escapes all text, and the markup holds no script.
  request("GET", "quality")
    .then((response) => response.text())
    .then((html) => fill(place, new DOMParser().parseFromString(html, "text/html").body.firstChild));
  return {};
}

/** A small value that fits a schema of the OpenAPI description. */
function example(schema, components) {
  if (schema.$ref) return example(components.schemas[schema.$ref.split("/").at(-1)], components);
  if (schema.prefixItems) return ["head", "relation", "tail"];
  if (schema.properties)
    return Object.fromEntries(
      Object.entries(schema.properties).map(([name, each]) => [name, example(each, components)]),
    );
  return schema.type === "array" ? [example(schema.items, components)] : (schema.default ?? schema.type);
}

function parameterField({ name, required, schema }) {
  const range = schema.maximum === undefined ? "" : `${schema.minimum} to ${schema.maximum}`;
  const input = h("input", { type: "text", name, required, placeholder: String(schema.default ?? "") });
  return h(
    "label",
    h("code", name),
    input,
    h("span.muted", required ? "required" : (schema.enum?.join(", ") ?? range)),
  );
}

function operation(path, method, described, components) {
  const output = h("pre", { hidden: true });
  async function send(event) {
    event.preventDefault();
    const response = await request(
      "GET",
      path.slice("/api/".length) + query(Object.fromEntries(new FormData(event.target))),
    );
    const isJson = response.headers.get("content-type").includes("json");
    fill(output, isJson ? JSON.stringify(await response.json(), null, 2) : await response.text()).hidden = false;
  }
  const body = described.requestBody?.content["application/json"].schema;
  // Only what changes nothing can be tried here.
  const form =
    method === "get" &&
    h("form", { onsubmit: send }, described.parameters?.map(parameterField), h("button.primary", "Send"));
  const title = h(
    "summary",
    h("span.tag", method.toUpperCase()),
    h("code", path),
    h("span.muted", described.description.replaceAll("`", "")),
  );
  return h("details", title, form, body && h("pre", JSON.stringify(example(body, components))), output);
}

export function api(main) {
  const sheet = h("div.sheet.reference");
  fill(main, h("div.scroll", sheet));
  fetch("openapi.json")
    .then((response) => response.json())
    .then(({ paths, components }) => {
      const groups = new Map();
      for (const [path, methods] of Object.entries(paths)) {
        for (const [method, described] of Object.entries(methods)) {
          const [group] = described.tags;
          groups.set(group, [...(groups.get(group) ?? []), operation(path, method, described, components)]);
        }
      }
      const about = h(
        "p.muted",
        "The full description is in ",
        h("a.term", { href: "openapi.json" }, "openapi.json"),
        ".",
      );
      fill(
        sheet,
        h("h1", "JSON API"),
        about,
        [...groups].map(([name, operations]) => h("div.card", h("h2", name), operations)),
      );
    });
  return {};
}
