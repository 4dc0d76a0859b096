// The answers to a request. `facts` are edges that are saved with it, and `onDecided` is as for `decide`.
import { IS_A, SAME_AS, edgeKey, edgeOf } from "../lib/api.js";
import { form, textFields } from "../lib/dialogs.js";
import { counted } from "../lib/dom.js";
import { warn } from "../lib/messages.js";
import { quoted } from "../lib/parts.js";
import { decide, rewordInForm } from "../lib/saving.js";
import { session } from "../lib/session.js";
import { askIfExisting, editText, placingEdges, rewordingText } from "./term-actions.js";

export const isWaiting = (request) => request.state === "open" || request.state === "postponed";
export const requestKey = (request) => `request ${request.name}`;
export const isLikely = (match) => match.is_namesake || match.probability >= 0.5;

/** The terms that a request may be and its parents, each with its edge, less those that this tab has just rejected. */
export function optionsOf(request) {
  const open = (options, relation) =>
    options
      .map((option) => ({ ...option, link: { head: request, relation, tail: option } }))
      .filter((option) => !session.decided.has(edgeKey(option.link)));
  return { matches: open(request.matches, SAME_AS), parents: open(request.parents, IS_A) };
}

function answer(request, text, body, onDecided) {
  const terms = request.is_term ? [] : [request.text];
  decide(text, { ...body, terms }, { hides: [requestKey(request)], item: requestKey(request), onDecided });
}

const factEdges = (head, facts) => facts.map((fact) => edgeOf({ ...fact, head }));
const withFacts = (facts) => (facts.length ? `, with ${counted(facts.length, "fact")}` : "");

export function place(request, parent, { children = [], facts = [], onDecided } = {}) {
  function save({ existing }) {
    const term = existing ?? request;
    const accept = [...placingEdges(request, parent, existing), ...factEdges(term, facts)];
    const edits = children.length ? [{ op: "insert", term: term.id, children: children.map((child) => child.id) }] : [];
    const moved = children.length ? `, over ${children.map(quoted).join(", ")}` : "";
    answer(
      request,
      `Placed ${quoted(term)} under ${quoted(parent)}${moved}${withFacts(facts)}`,
      { accept, edits },
      onDecided,
    );
  }
  const namesakes = optionsOf(request).matches.filter((match) => match.is_namesake && match.id !== parent.id);
  if (!namesakes.length) return save({});
  return askIfExisting(request.label, parent, namesakes).then((chosen) => chosen && save(chosen));
}

export function recordAsSame(request, term, { facts = [], onDecided } = {}) {
  const accept = [edgeOf({ head: request, relation: SAME_AS, tail: term }), ...factEdges(term, facts)];
  const how = request.label === term.label ? "as" : "as a synonym of";
  answer(request, `Recorded “${request.label}” ${how} ${quoted(term)}${withFacts(facts)}`, { accept }, onDecided);
}

export function reject(request, { link }) {
  const what = link.relation === IS_A ? "as a parent of" : "as the same as";
  const body = { reject: [edgeOf(link)], terms: request.is_term ? [] : [request.text] };
  decide(`Rejected ${quoted(link.tail)} ${what} ${quoted(request)}`, body, {
    hides: [edgeKey(link)],
    item: requestKey(request),
  });
}

const requestEdit = (op, request) => ({ edits: [{ op, request: request.text.request }] });

export const postpone = (request) => answer(request, `Put off ${quoted(request)}`, requestEdit("postpone", request));

export function reopen(request) {
  decide(`Reopened ${quoted(request)}`, requestEdit("postpone", request), { item: requestKey(request) });
}

export function dismiss(request) {
  if (request.has_children && !request.answer.length)
    return warn(new Error(`${quoted(request)} has terms under it by now. Place it, or move them first.`));
  return answer(request, `Dismissed ${quoted(request)}`, requestEdit("dismiss", request));
}

/** Once a request is a term, its text is the term's. */
export function reword(request) {
  if (request.is_term) return editText({ ...request.text, id: request.id }, requestKey(request));
  const { label, definition, synonyms } = request.text;
  const fields = textFields(request.text);
  const shown = JSON.stringify(fields.value());
  async function act() {
    const wanted = fields.value();
    if (JSON.stringify(wanted) === shown) return;
    const text = rewordingText(request, wanted);
    await rewordInForm(text, request.name, { label, definition, synonyms }, wanted, requestKey(request));
  }
  return form({ title: `Edit the request ${quoted(request)}`, content: fields.element, submit: "Save", act });
}
