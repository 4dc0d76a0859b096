// The pieces that several views show: names, edges, paths, probabilities and evidence.
import { isParent, query } from "./api.js";
import { h, number } from "./dom.js";
import { session } from "./session.js";

const CHILDREN_NAMED = 16;
const WORDING = new Map([
  ["is_a", "is a"],
  ["same_as", "is the same as"],
  ["same_relation_as", "is the same relation as"],
]);

export const qualifierOf = (term) => session.qualifiers.get(term.id);

/** A label, and what sets it apart where other terms have it too. */
export const nameText = (term) => (qualifierOf(term) ? `${term.label} (${qualifierOf(term)})` : term.label);
export const name = (term) =>
  h("span.name", h("bdi", term.label), qualifierOf(term) && h("span.qualifier", ` (${qualifierOf(term)})`));
export const quoted = (term) => `“${nameText(term)}”`;

export const addressOf = (term) => `#/taxonomy${query({ term: term.id })}`;
export const termLink = (term, text = name(term)) => h("a.term", { href: addressOf(term), title: term.id }, text);

export const relationName = (label) => WORDING.get(label) ?? label;
export const inWords = (link) => `${quoted(link.head)} ${relationName(link.relation.label)} ${quoted(link.tail)}`;
export const joined = (parts, between = ", ") => parts.map((part, place) => [place > 0 && between, part]);

/** An edge as a sentence. `draw` makes the element of each end. */
export function sentence(link, draw = termLink) {
  const relation = h("span.relation", relationName(link.relation.label));
  return h("span.sentence", draw(link.head), " ", relation, " ", draw(link.tail));
}

/** A path of links, which wraps. */
export const trail = (path) =>
  h(
    "span.trail",
    joined(
      path.map((term) => termLink(term, term.label)),
      " › ",
    ),
  );

/** A path on one line. It is cut at the start, since its end says the most. */
export function pathLine(path) {
  const text = path.map((term) => term.label).join(" › ") || "Top level";
  return h("span.path", { title: text }, h("bdi", { dir: "ltr" }, text));
}

export function percent(probability) {
  if (probability < 0.01) return "<1%";
  return probability > 0.99 ? ">99%" : `${Math.round(100 * probability)}%`;
}

function bar(share, style) {
  const level = h("span");
  level.style.width = `${100 * share}%`;
  return h("span.bar", { class: style }, level);
}

/** Nothing, for a model without probabilities. */
export function meter(probability) {
  return probability != null && h("span.meter", { title: "Probability" }, percent(probability), bar(probability));
}

/** `termOf` labels an id that a reason cites. */
export function evidence(reasons, termOf) {
  const strongest = Math.max(...reasons.map((reason) => Math.abs(reason.weight)));
  const cited = (edge) => {
    const [head, relation, tail] = edge.map(termOf);
    return h("li", sentence({ head, relation, tail }));
  };
  const rows = reasons.map(({ text, weight, edges }) => {
    const strength = bar(Math.abs(weight) / (strongest || 1), weight < 0 ? "against" : "for");
    strength.title = `Weight ${weight.toFixed(2)}`;
    return h("li", strength, h("div", h("p", text), h("ul.chips", edges.map(cited))));
  });
  return rows.length > 0 && h("ul.evidence", rows);
}

export const childrenOf = (entity) =>
  entity.edges.filter((link) => isParent(link) && link.tail.id === entity.id).map((link) => link.head);

export function childChips(entity) {
  const shown = childrenOf(entity).slice(0, CHILDREN_NAMED);
  const rest = entity.children > shown.length && h("li.muted", `and ${number(entity.children - shown.length)} more`);
  return (
    shown.length > 0 &&
    h(
      "ul.chips",
      shown.map((child) => h("li", termLink(child, child.label))),
      rest,
    )
  );
}

/** Pairs of keys and their meaning. */
export function keyHints(...hints) {
  const hint = ([keys, meaning]) =>
    h(
      "span",
      keys.split(" ").map((key) => h("kbd", key)),
      ` ${meaning}`,
    );
  return h("footer.hints.muted", hints.map(hint));
}
