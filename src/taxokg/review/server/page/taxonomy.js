// The Taxonomy view: the tree beside one entity.
import { edgeOf, get, isParent, post, query } from "./api.js";
import { decide } from "./deciding.js";
import { button, counted, fill, h, latest, notice, waiting } from "./dom.js";
import { neighbourhood } from "./drawing.js";
import { inWords, meter, section, sentence, trail } from "./parts.js";
import { tree } from "./tree.js";

async function suggestionsAbout(entity, summary) {
  const queues = await Promise.all([
    summary.taxonomy_edges && post("place", { term: entity.id, top: 3 }),
    summary.has_probabilities && summary.facts && get("suggestions", { kind: "facts", about: entity.id, count: 5 }),
  ]);
  const suggestions = queues.flatMap((queue) => (queue ? queue.suggestions : []));
  return suggestions.sort((first, second) => second.probability - first.probability);
}

function suggestedRow(link) {
  const accept = button("accept", "Accept", () => decide(`Accepted: ${inWords(link)}`, { accept: [edgeOf(link)] }));
  const reject = button("reject", "Reject", () => decide(`Rejected: ${inWords(link)}`, { reject: [edgeOf(link)] }));
  return h("li", sentence(link), meter(link.probability), accept, reject);
}

function knownRow(link) {
  const remove = button("plain", "Remove", () => decide(`Removed: ${inWords(link)}`, { reject: [edgeOf(link)] }));
  return h("li", sentence(link), link.accepted && h("span.tag.good", "accepted"), remove);
}

function drawEntity(entity, suggestions) {
  // Children are in the tree.
  const known = entity.edges.filter((link) => !isParent(link) || link.head.id === entity.id);
  const unlisted = entity.facts - known.filter((link) => !isParent(link)).length;
  const below = `#/review${query({ kind: "parents", under: entity.id, label: entity.label })}`;
  const title = h(
    "div",
    h("p.muted", trail(entity.path.slice(0, -1))),
    h("h1", entity.label, entity.new && h("span.tag.good", "new"), entity.obsolete && h("span.tag", "obsolete")),
    entity.id !== entity.label && h("p.muted", h("code", entity.id)),
    entity.synonyms.length > 0 && h("p.muted", `Also: ${entity.synonyms.join(", ")}`),
    h("p", entity.definition),
  );
  const suggested = suggestions
    ? suggestions.length > 0 && h("ul.edges", suggestions.map(suggestedRow))
    : waiting("Asking the model");
  return h(
    "div.card",
    h("div.heading", title, entity.children > 0 && h("a.button", { href: below }, "Review this subtree")),
    section("Neighbourhood", neighbourhood(entity, suggestions ?? [])),
    section("Suggested edges", suggested),
    section(
      "Known edges",
      known.length > 0 && h("ul.edges", known.map(knownRow)),
      unlisted > 0 && h("p.muted", `and ${counted(unlisted, "more fact")}`),
    ),
  );
}

export function taxonomy(main, parameters, summary) {
  const side = h("div.scroll");
  const detail = h("article.detail");
  let shownTree;
  let term;

  const suggest = latest(
    (entity) => suggestionsAbout(entity, summary),
    (suggestions, entity) => entity.asked === term && fill(detail, drawEntity(entity, suggestions)),
  );
  const show = latest(
    (name) => (name ? get("entity", { name }).catch((error) => error) : null),
    (entity, name) => {
      const size = `${counted(summary.entities, "entity", "entities")}, ${counted(summary.taxonomy_edges, "is-a edge")} and ${counted(summary.facts, "fact")}`;
      if (!entity) return fill(detail, notice("Open a term, or press / to search", `The model has ${size}.`));
      if (entity instanceof Error) {
        const placeIt = h("a.button", { href: `#/place${query({ term: name })}` }, "Place it as a new term");
        return fill(detail, h("div.notice", h("h2", name), h("p.muted", entity.message), placeIt));
      }
      fill(detail, drawEntity(entity));
      shownTree.select(entity);
      suggest({ ...entity, asked: name });
    },
  );

  function refresh() {
    shownTree = tree();
    fill(
      side,
      summary.taxonomy_edges ? shownTree.element : notice("No taxonomy", "This knowledge base has only facts."),
    );
    return show(term);
  }

  function navigate(next) {
    term = next.term;
    detail.scrollTop = 0;
    return show(term);
  }

  fill(main, h("div.split.narrow", h("div.side", side), detail));
  term = parameters.term;
  refresh();
  return { refresh, navigate };
}
