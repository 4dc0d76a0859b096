// The Taxonomy view: the tree beside one term, with the edits that it takes.
import { edgeKey, edgeOf, get, isParent, post, query } from "../lib/api.js";
import { button, counted, fill, h, latest, notice, section, tag, waiting } from "../lib/dom.js";
import { neighbourhood } from "../lib/drawing.js";
import { addressOf, inWords, keyHints, meter, name, nameText, sentence, termLink, trail } from "../lib/parts.js";
import { decide } from "../lib/saving.js";
import { retryLater, session } from "../lib/session.js";
import * as actions from "./term-actions.js";
import { loadTree, openBranchOf, tree } from "./tree.js";

const LEAST_PROBABILITY = 0.02; // of a suggestion that is worth a line
const follow = (term) => location.hash.startsWith("#/taxonomy") && (location.hash = addressOf(term));
const EDITS = [
  ["Edit", "E", (entity) => actions.editText(entity)],
  ["Move…", "M", (entity) => actions.move(entity)],
  ["Add a parent…", "P", actions.addParent],
  ["Add a child…", "C", addChild],
  ["Merge into…", "S", (entity) => actions.merge(entity, follow)],
  ["Obsolete…", "O", actions.markObsolete],
];

function addChild(entity) {
  openBranchOf(entity);
  return actions.addChild(entity);
}

const isOpen = (link) => !session.decided.has(edgeKey(link));

/** The entity, or the error that says why there is none. */
const lookUp = (term) =>
  term && get("entity", { name: term }).catch((error) => (error.status === 400 ? error : Promise.reject(error)));

async function suggestionsAbout(entity) {
  const { taxonomy_edges, has_probabilities, facts } = session.summary;
  const queues = await Promise.all([
    taxonomy_edges && post("place", { term: entity.id, top: 3 }),
    has_probabilities && facts && get("suggestions", { kind: "facts", about: entity.id, count: 5 }),
  ]);
  const suggestions = queues.flatMap((queue) => (queue ? queue.suggestions : []));
  const likely = suggestions.filter((link) => (link.probability ?? 1) >= LEAST_PROBABILITY);
  return likely.sort((first, second) => second.probability - first.probability);
}

function rowButton(style, text, link, act) {
  return button(style, text, act, { "aria-label": `${text}: ${inWords(link)}` });
}

function suggestedRow(link) {
  const answer = (did, list) => () =>
    decide(`${did} ${inWords(link)}`, { [list]: [edgeOf(link)] }, { hides: [edgeKey(link)] });
  const buttons = [
    rowButton("other", "Accept", link, answer("Accepted", "accept")),
    rowButton("plain", "Reject", link, answer("Rejected", "reject")),
  ];
  return h("li", sentence(link), meter(link.probability), buttons);
}

function knownRow(link, entity) {
  const move = isParent(link) && rowButton("plain", "Move…", link, () => actions.move(entity, link.tail));
  return h(
    "li",
    sentence(link),
    link.accepted && tag("added", "good"),
    move,
    rowButton("plain", "Remove", link, () => actions.removeEdge(link, entity)),
  );
}

function entityCard(entity, path, suggested) {
  // Children are in the tree.
  const known = entity.edges.filter((link) => (!isParent(link) || link.head.id === entity.id) && isOpen(link));
  const unlisted = entity.facts - entity.edges.filter((link) => !isParent(link)).length;
  const below = `#/review${query({ kind: "parents", under: entity.id, label: nameText(entity) })}`;
  const title = h(
    "div",
    h("p.muted", trail(path.slice(0, -1))),
    h("h1", name(entity), entity.new && tag("new", "good"), entity.obsolete && tag("obsolete")),
    entity.definition && h("p.definition", entity.definition),
    h(
      "dl.cells",
      entity.id !== entity.label && h("div", h("dt", "Id"), h("dd", h("code", entity.id))),
      entity.synonyms.length > 0 && h("div", h("dt", "Synonyms"), h("dd", entity.synonyms.join(", "))),
      entity.replaced_by && h("div", h("dt", "Replaced by"), h("dd", termLink(entity.replaced_by))),
    ),
  );
  const edits = (entity.obsolete ? EDITS.slice(0, 1) : EDITS).map(([text, key, act]) =>
    button("other", text, () => act(entity), { key }),
  );
  const isList = Array.isArray(suggested);
  const open = isList ? suggested.filter(isOpen) : [];
  return h(
    "div.card",
    h(
      "div.heading",
      title,
      entity.children > 0 && session.summary.has_probabilities && h("a.button", { href: below }, "Review this subtree"),
    ),
    h("div.actions", edits),
    section(
      "Parents and facts",
      known.length > 0 &&
        h(
          "ul.edges",
          known.map((link) => knownRow(link, entity)),
        ),
      unlisted > 0 && h("p.muted", `and ${counted(unlisted, "more fact")}`),
    ),
    section("Neighbourhood", neighbourhood(entity, open)),
    section("Suggested edges", isList ? open.length > 0 && h("ul.edges", open.map(suggestedRow)) : suggested),
  );
}

function withoutEntity(term, error) {
  if (error)
    return notice(term, error.message, h("a.button", { href: `#/place${query({ term })}` }, "Place it as a new term"));
  const { entities, taxonomy_edges, facts } = session.summary;
  const size = `${counted(entities, "term")}, ${counted(taxonomy_edges, "is-a edge")} and ${counted(facts, "fact")}`;
  return notice("Open a term, or press / to search", `The model has ${size}.`);
}

export function taxonomy(main, parameters) {
  const detail = h("article.detail", { tabindex: -1 }, waiting("Loading"));
  const shownTree = tree(onChoose);
  const side = h("div.scroll", { tabindex: -1 }, shownTree.element);
  let term = parameters.term;
  let shown; // { term, entity, path, suggested }
  let arriving; // while the term that was chosen last is fetched

  async function fetchTerm(wanted, branches) {
    const entity = await lookUp(wanted);
    return { term: wanted, entity, tree: await loadTree(entity?.id === undefined ? undefined : entity, branches) };
  }

  function drawDetail() {
    const {
      entity,
      tree: { path, branches },
    } = shown;
    if (entity?.id === undefined) return fill(detail, withoutEntity(shown.term, entity));
    const steps = path?.map((id, depth) => branches.get(path[depth - 1]).nodes.find((node) => node.id === id));
    return fill(detail, entityCard(entity, steps ?? entity.path, shown.suggested ?? waiting("Asking the model")));
  }

  function setSuggested(suggested, asked) {
    asked.suggested = suggested;
    if (asked === shown) drawDetail();
  }

  const suggest = latest(
    ({ entity }) => (entity.obsolete ? [] : suggestionsAbout(entity)),
    setSuggested,
    (error, asked) => {
      retryLater(error);
      setSuggested(h("p.muted", error.message), asked);
    },
  );

  function draw(loaded) {
    if (loaded.term !== term) {
      // The curator has moved on meanwhile, so only the branches are of use.
      if (loaded.tree.branches !== shownTree.branches()) open(term, loaded.tree.branches);
      else if (shown) drawDetail();
      return;
    }
    const isNew = loaded !== shown;
    shown = loaded;
    if (isNew) shownTree.show(loaded.tree);
    if (!shownTree.element.children.length) fill(side, notice("No taxonomy", "This knowledge base has only facts."));
    else if (!shownTree.element.isConnected) fill(side, shownTree.element);
    drawDetail();
    if (isNew && loaded.entity?.id !== undefined) suggest(loaded);
  }

  function fail(error) {
    shown = undefined;
    retryLater(error);
    fill(detail, notice("Cannot show this", error.message));
  }

  const fetchAndDraw = latest(fetchTerm, draw, fail);
  function open(wanted, branches = shownTree.branches()) {
    if (wanted !== term) detail.scrollTop = 0;
    term = wanted;
    if (session.summary) arriving = fetchAndDraw(wanted, branches);
  }

  /** Walking through the tree leaves no trail for Back. */
  function onChoose(node) {
    history.replaceState(null, "", addressOf(node));
    open(node.id);
  }

  const onEntity = ([, key, act]) => [
    key.toLowerCase(),
    async () => {
      await arriving;
      if (shown?.entity?.id !== undefined && (key === "E" || !shown.entity.obsolete)) await act(shown.entity);
    },
  ];

  const hints = keyHints(["J K", "move"], ["→ ←", "open, close"], ["U", "undo"]);
  fill(main, h("div.split.narrow", h("div.side", side, hints), detail));
  return {
    load: () => fetchTerm(term),
    draw,
    fail,
    navigate: (next) => open(next.term),
    keys: { ...shownTree.keys, ...Object.fromEntries(EDITS.map(onEntity)) },
  };
}
