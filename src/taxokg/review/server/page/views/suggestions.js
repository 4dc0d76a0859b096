// The Suggestions view: queues of what the model finds missing, doubtful or doubled in the knowledge base.
import { edgeKey, edgeOf, get, isParent, labeller, query } from "../lib/api.js";
import { button, fill, h, latest, notice, section, waiting } from "../lib/dom.js";
import { neighbourhood } from "../lib/drawing.js";
import { selectList } from "../lib/list.js";
import * as parts from "../lib/parts.js";
import { pick } from "../lib/picker.js";
import { decide } from "../lib/saving.js";
import { refresh, retryLater, session } from "../lib/session.js";
import { MOST_AT_ONCE, acceptAbove } from "./bulk.js";
import { pickParent, planMove, removeEdge } from "./term-actions.js";

const PAGE = 50;
const MISSING = { yes: "Accept", no: "Reject", did: "Accepted", chance: "probability", isMissing: true };
const QUEUES = {
  parents: { ...MISSING, name: "Parents", offered: (summary) => summary.has_probabilities && summary.taxonomy_edges },
  facts: { ...MISSING, name: "Facts", offered: (summary) => summary.has_probabilities && summary.facts },
  doubtful: {
    name: "Doubtful",
    yes: "Keep",
    no: "Remove",
    did: "Kept",
    chance: "when hidden",
    offered: (summary) => summary.has_probabilities,
  },
  duplicates: {
    name: "Duplicates",
    yes: "Merge",
    no: "Different",
    did: "Merged, as",
    chance: "probability",
    offered: () => true,
  },
};

const offeredBy = (summary) => Object.keys(QUEUES).filter((kind) => QUEUES[kind].offered(summary));
const go = (parameters) => (location.hash = `#/review${query(parameters)}`);

function filters(kind, parameters) {
  function choice(name, title, options) {
    const drawn = options.map(([value, text]) => h("option", { value, selected: value === parameters[name] }, text));
    const onchange = (event) => go({ ...parameters, [name]: event.target.value });
    return h("select", { "aria-label": title, onchange }, h("option", { value: "" }, title), drawn);
  }
  async function chooseSubtree() {
    const concept = await pick("Only suggestions under");
    if (concept) go({ ...parameters, under: concept.id, label: parts.nameText(concept) });
  }
  const relations = session.summary.relations.map((relation) => [relation.id, relation.label]);
  const levels = [25, 50, 75, 90].map((level) => [String(level / 100), `At least ${level}%`]);
  const everywhere = () => go({ ...parameters, under: "", label: "" });
  return [
    parameters.under
      ? button("chosen", `Under ${parameters.label ?? parameters.under} ×`, everywhere)
      : session.summary.taxonomy_edges > 0 && button("other", "Subtree…", chooseSubtree),
    ["facts", "doubtful"].includes(kind) && choice("relation", "Any relation", relations),
    QUEUES[kind].isMissing && choice("min_probability", "Any probability", levels),
  ];
}

function tabs(kind, { under, label }) {
  const tab = (each) =>
    h(
      "a",
      { href: `#/review${query({ kind: each, under, label })}`, "aria-current": each === kind && "page" },
      QUEUES[each].name,
    );
  return h("nav.tabs", { "aria-label": "Queues" }, offeredBy(session.summary).map(tab));
}

function row(link) {
  const where = isParent(link) && parts.pathLine(link.path.slice(0, -1));
  return [
    h(
      "div",
      h(
        "div",
        parts.sentence(link, (term) => h("b", parts.name(term))),
      ),
      where,
    ),
    parts.meter(link.probability),
  ];
}

function context(kind, link, head, tail) {
  const defined = [head, tail].filter((entity) => entity.definition);
  return [
    section(
      "Definitions",
      defined.map((entity) => h("p", h("b", parts.name(entity)), ": ", entity.definition)),
    ),
    section(`Around ${head.label}`, neighbourhood(head, [link], kind === "doubtful" ? "Doubtful" : "Suggested")),
    isParent(link) && section(`Already under ${tail.label}`, parts.childChips(tail)),
    kind === "duplicates" && section(`Around ${tail.label}`, neighbourhood(tail, [])),
  ];
}

export function suggestions(main, parameters) {
  const toolbar = h("div.toolbar");
  const more = h("div");
  const detail = h(
    "article.detail",
    { tabindex: -1 },
    waiting("Looking for suggestions. A large knowledge base can take a minute."),
  );
  const list = selectList({ label: "Suggestions", keyOf: edgeKey, row, onSelect });
  const { under, relation, min_probability } = parameters;
  let [kind, queue, count] = [undefined, undefined, PAGE];

  const headOf = (link) => ({ ...link.head, parents: queue.parents[link.head.id] });
  const settle = (link, text, body) => decide(text, body, { hides: [edgeKey(link)], item: edgeKey(link) });
  const accept = (link) => settle(link, `${QUEUES[kind].did} ${parts.inWords(link)}`, { accept: [edgeOf(link)] });

  function reject(link) {
    if (kind === "doubtful") return removeEdge(link, isParent(link) && headOf(link));
    return settle(link, `Rejected ${parts.inWords(link)}`, { reject: [edgeOf(link)] });
  }

  /** A doubted parent gives way to `parent`. A suggested one is rejected, unless it is the one. */
  async function moveTo(link, parent) {
    const plan = await planMove(headOf(link), parent, kind === "doubtful" ? link.tail : undefined);
    if (plan && kind === "parents" && parent.id !== link.tail.id) plan.body.reject.push(edgeOf(link));
    if (plan) settle(link, plan.text, plan.body);
  }

  const moveHere = (link) => kind === "parents" && moveTo(link, link.tail);
  async function moveElsewhere(link) {
    const parent = isParent(link) && (await pickParent(`Move ${parts.quoted(link.head)} under`, link.head));
    if (parent) await moveTo(link, parent);
  }

  const showContext = latest(
    (link) => Promise.all([link.head, link.tail].map((term) => get("entity", { name: term.id }))),
    ([head, tail], link, place) => fill(place, context(kind, link, head, tail)),
    retryLater,
  );

  function card(link) {
    const words = QUEUES[kind];
    const place = h("div");
    const parents = kind === "parents" ? headOf(link).parents : [];
    const chance =
      link.probability != null &&
      h("div.chance", h("strong", parts.percent(link.probability)), h("span.muted", words.chance));
    const actions = [
      button("accept", parents.length ? "Add this parent" : words.yes, () => accept(link), { key: "A" }),
      button("reject", words.no, () => reject(link), { key: "R" }),
      parents.length > 0 && button("other", "Move here", () => moveHere(link), { key: "M" }),
      isParent(link) && button("other", "Move elsewhere…", () => moveElsewhere(link), { key: "P" }),
    ];
    const title = h(
      "div",
      h("h1", parts.sentence(link)),
      isParent(link) && h("p.muted", parts.trail(link.path)),
      parents.length > 0 && h("p.muted", "Now under ", parts.joined(parents.map((parent) => parts.termLink(parent)))),
      kind === "duplicates" && h("p.muted", `Merging keeps ${parts.quoted(link.tail)}, with the other as its synonym.`),
    );
    if (link.relation.id !== "same_relation_as") showContext(link, place);
    return h(
      "div.card",
      h("div.heading", title, chance),
      h("div.actions", actions),
      section("Evidence", parts.evidence(link.evidence, labeller(queue))),
      place,
    );
  }

  function onSelect(link) {
    if (link) return fill(detail, card(link));
    if (list.hasLostItem())
      return fill(
        detail,
        notice(
          "That suggestion is no longer open",
          "It was decided elsewhere, or another decision has settled it. Press J for the next one.",
        ),
      );
    return fill(detail, notice("Nothing left here", "Choose another queue, or export your work under Decisions."));
  }

  function bulk() {
    if (!QUEUES[kind]?.isMissing) return undefined;
    const find = async (least) =>
      (await get("suggestions", { kind, under, relation, min_probability: least, count: MOST_AT_ONCE })).suggestions;
    return acceptAbove({
      find,
      measured: session.summary.precision[kind],
      text: "Each edge is added. No term loses a parent.",
    });
  }

  function showMore() {
    count = Math.min(count + PAGE, MOST_AT_ONCE);
    refresh();
  }

  async function load(summary) {
    const offered = offeredBy(summary);
    const chosen = offered.includes(parameters.kind) ? parameters.kind : offered[0];
    return [chosen, await get("suggestions", { kind: chosen, under, relation, min_probability, count })];
  }

  function draw(loaded) {
    [kind, queue] = loaded;
    const { has_probabilities, model } = session.summary;
    const limit =
      !has_probabilities && `The ${model} model has no probabilities, so it lists no missing or doubtful edges.`;
    const above = QUEUES[kind].isMissing && button("other", "Accept above…", bulk, { key: "B" });
    fill(toolbar, tabs(kind, parameters), h("span.muted", limit), filters(kind, parameters), above);
    fill(more, queue.suggestions.length === count && count < MOST_AT_ONCE && button("more", "Show more", showMore));
    list.show(queue.suggestions);
  }

  const hints = parts.keyHints(["J K", "move"], ["A R", "decide"], ["U", "undo"]);
  fill(
    main,
    toolbar,
    h("div.split", h("div.side", h("div.scroll", { tabindex: -1 }, list.element, more), hints), detail),
  );
  if (session.summary) fill(toolbar, tabs(parameters.kind ?? offeredBy(session.summary)[0], parameters));
  const onCurrent = (act) => () => list.current() && act(list.current());
  return {
    load,
    draw,
    fail: (error) => fill(detail, notice("No suggestions", error.message)),
    keys: {
      ...list.keys,
      a: onCurrent(accept),
      r: onCurrent(reject),
      m: onCurrent(moveHere),
      p: onCurrent(moveElsewhere),
      b: bulk,
    },
  };
}
