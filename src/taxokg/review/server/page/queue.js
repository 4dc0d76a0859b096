// The Review view: queues of suggestions.
import { get, query, suggestionsOf } from "./api.js";
import { bench, keyHints } from "./bench.js";
import { button, fill, h, latest, notice, number, waiting } from "./dom.js";
import { pick } from "./picker.js";

const PAGE = 50;
const MOST = 1000;
const QUEUES = {
  terms: { name: "New terms", offered: (summary) => summary.terms },
  parents: { name: "Parents", offered: (summary) => summary.has_probabilities && summary.taxonomy_edges },
  facts: { name: "Facts", offered: (summary) => summary.has_probabilities && summary.facts },
  doubtful: { name: "Doubtful", offered: (summary) => summary.has_probabilities },
  duplicates: { name: "Duplicates", offered: () => true },
};

const go = (parameters) => (location.hash = `#/review${query(parameters)}`);

function filters(kind, parameters, summary) {
  function choice(name, title, options) {
    const drawn = options.map(([value, text]) => h("option", { value, selected: value === parameters[name] }, text));
    const onchange = (event) => go({ ...parameters, [name]: event.target.value });
    return h("select", { "aria-label": title, onchange }, h("option", { value: "" }, title), drawn);
  }
  async function chooseSubtree() {
    const concept = await pick("Only suggestions under");
    if (concept) go({ ...parameters, under: concept.id, label: concept.label });
  }
  const relations = summary.relations.map((relation) => [relation.id, relation.label]);
  const levels = [25, 50, 75, 90].map((level) => [String(level / 100), `At least ${level}%`]);
  return [
    parameters.under
      ? button("chosen", `Under ${parameters.label ?? parameters.under} ×`, () =>
          go({ ...parameters, under: "", label: "" }),
        )
      : summary.taxonomy_edges > 0 && button("other", "Subtree…", chooseSubtree),
    ["facts", "doubtful"].includes(kind) && choice("relation", "Any relation", relations),
    ["parents", "facts"].includes(kind) && choice("min_probability", "Any probability", levels),
  ];
}

export function review(main, parameters, summary) {
  const offered = Object.keys(QUEUES).filter((each) => QUEUES[each].offered(summary));
  const kind = offered.includes(parameters.kind) ? parameters.kind : offered[0];
  const { under, label, relation, min_probability } = parameters;
  const { list, detail, show, keys } = bench({ kind });
  const left = h("span.count", number(summary.terms_left));
  const status = h("div", waiting("Looking for suggestions. A large knowledge base can take a minute."));
  let count = PAGE;

  const tabs = offered.map((each) => {
    const link = { href: `#/review${query({ kind: each, under, label })}`, "aria-current": each === kind && "page" };
    return h("a", link, QUEUES[each].name, each === "terms" && left);
  });
  const limited =
    !summary.has_probabilities &&
    `The ${summary.model} model has no probabilities, so it lists no missing or doubtful edges.`;
  const toolbar = h(
    "div.toolbar",
    h("nav.tabs", { "aria-label": "Queues" }, tabs),
    h("span.muted", limited),
    filters(kind, parameters, summary),
  );
  fill(main, toolbar, h("div.split", h("div.side", h("div.scroll", list, status), keyHints()), detail));

  const load = latest(
    () =>
      kind === "terms"
        ? get("terms", { under, count })
        : get("suggestions", { kind, under, relation, min_probability, count }),
    (queue, undone) => {
      const found = suggestionsOf(queue);
      const more =
        found.length === count && count < MOST && button("more", "Show more", () => load(void (count += PAGE)));
      fill(
        status,
        found.length ? more : notice("Nothing left here", "Choose another queue, or export your work under Decisions."),
      );
      show(found, undone);
    },
  );
  load().catch((error) => fill(status, notice("No suggestions", error.message)));

  function refresh(now, undone) {
    fill(left, number(now.terms_left));
    return load(undone);
  }
  return { keys, refresh };
}
