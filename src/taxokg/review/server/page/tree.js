// The taxonomy tree. A branch is fetched a page at a time when it is opened, so the taxonomy's size does not matter.
import { get } from "./api.js";
import { button, fill, h, number } from "./dom.js";
import { addressOf } from "./parts.js";

const PAGE = 100;

/** The children of one concept, or the roots. */
function branch(parent) {
  const rows = h("ul");
  const more = h("div");
  const shown = new Map();
  let fetched = 0;
  let firstPage;

  async function nextPage() {
    fill(more);
    const { total, nodes } = await get("children", { parent, offset: fetched, count: PAGE });
    fetched += nodes.length;
    rows.append(...nodes.filter((node) => !shown.has(node.id)).map(add));
    fill(more, fetched < total && button("more", `Show more (${number(total - fetched)} left)`, nextPage));
  }

  function add(node) {
    shown.set(node.id, item(node));
    return shown.get(node.id).element;
  }

  /** Opens the way down `path`, and returns its last link. A term beyond the fetched pages is put on top. */
  async function reveal([first, ...rest]) {
    await load();
    if (!shown.has(first.id)) rows.prepend(add(await get("entity", { name: first.id })));
    const { link, open } = shown.get(first.id);
    return rest.length ? (await open(true)).reveal(rest) : link;
  }

  const load = () => (firstPage ??= nextPage());
  return { element: h("div.branch", rows, more), load, reveal };
}

function item(node) {
  const marks = [node.new && h("span.tag.good", "new"), node.obsolete && h("span.tag", "obsolete")];
  const link = h(
    "a",
    { href: addressOf(node) },
    h("span", node.label),
    marks,
    node.children > 0 && h("span.size", number(node.children)),
  );
  const toggle = h("button.toggle", {
    type: "button",
    "aria-label": `Children of ${node.label}`,
    "aria-expanded": "false",
    disabled: !node.children,
  });
  const element = h("li", h("div.twig", toggle, link));
  let below;

  async function open(wanted) {
    if (!below) element.append((below = branch(node.id)).element);
    toggle.ariaExpanded = String(wanted);
    below.element.hidden = !wanted;
    await below.load();
    return below;
  }

  toggle.addEventListener("click", () => open(toggle.ariaExpanded !== "true"));
  link.addEventListener("click", () => node.children && open(true));
  return { element, link, open };
}

export function tree() {
  const roots = branch();
  const element = h("nav.tree", { "aria-label": "Taxonomy" }, roots.element);

  async function select(entity) {
    const inTaxonomy = entity.path.length > 1 || entity.children > 0;
    const link = inTaxonomy && (await roots.reveal(entity.path));
    element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (!link) return;
    link.ariaCurrent = "true";
    link.scrollIntoView({ block: "nearest" });
  }

  roots.load();
  return { element, select };
}
