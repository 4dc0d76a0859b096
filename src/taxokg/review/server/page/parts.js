// The pieces that several views show: edges, paths, probabilities and evidence.
import { isParent, query } from "./api.js";
import { h } from "./dom.js";

export const addressOf = (term) => `#/taxonomy${query({ term: term.id })}`;
export const termLink = (term) => h("a.term", { href: addressOf(term), title: term.id }, term.label);

const WORDING = new Map([
  ["is_a", "is-a"],
  ["same_as", "is the same as"],
]);
export const relationName = (label) => WORDING.get(label) ?? label;
export const inWords = (link) => `${link.head.label} ${relationName(link.relation.label)} ${link.tail.label}`;

/** An edge as a sentence. `draw` makes the element of each end. */
export function sentence(link, draw = termLink) {
  const relation = h("span.relation", relationName(link.relation.label));
  return h("span.sentence", draw(link.head), " ", relation, " ", draw(link.tail));
}

export function trail(path, draw = termLink) {
  return h(
    "span.trail",
    path.map((term, place) => [place > 0 && h("span.step", " › "), draw(term)]),
  );
}

/** A suggested parent's way from the root. */
export const trailOf = (link, draw) => isParent(link) && (link.path.length > 1 ? trail(link.path, draw) : "top level");

export function percent(probability) {
  if (probability < 0.01) return "<1%";
  return probability > 0.99 ? ">99%" : `${Math.round(100 * probability)}%`;
}

export function bar(share, style = "") {
  const level = h("span");
  level.style.width = `${100 * share}%`;
  return h("span.bar", { class: style }, level);
}

/** Nothing, for a model without probabilities. */
export function meter(probability) {
  return probability != null && h("span.meter", { title: "Probability" }, percent(probability), bar(probability));
}

export function evidence(suggestion) {
  const strongest = Math.max(...suggestion.evidence.map((reason) => Math.abs(reason.weight)));
  const term = (id) => ({ id, label: suggestion.labelOf(id) });
  const cited = ([head, relation, tail]) =>
    h("li", sentence({ head: term(head), relation: term(relation), tail: term(tail) }));
  const reasons = suggestion.evidence.map(({ text, weight, edges }) => {
    const strength = bar(Math.abs(weight) / (strongest || 1), weight < 0 ? "against" : "for");
    strength.title = `Weight ${weight.toFixed(2)}`;
    return h("li", strength, h("div", h("p", text), h("ul.cited", edges.map(cited))));
  });
  return reasons.length > 0 && h("ul.evidence", reasons);
}

export const section = (title, ...content) => content.some(Boolean) && h("section", h("h3", title), content);
