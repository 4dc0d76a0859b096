// Edits of a term that exists, with the questions that they need. A term here has `id`, `label` and `parents`.
import { IS_A, SAME_AS, edgeKey, edgeOf, get, isParent, post } from "../lib/api.js";
import { choose, confirm, form, textFields } from "../lib/dialogs.js";
import { counted } from "../lib/dom.js";
import { inWords, name, pathLine, quoted } from "../lib/parts.js";
import { pick } from "../lib/picker.js";
import { decide, decideInForm } from "../lib/saving.js";
import { session } from "../lib/session.js";

const under = (term, parent) => ({ head: term, relation: IS_A, tail: parent });
export const otherThan = (term) => (other) => other.id !== term.id && !other.obsolete;

/** Without those that this tab has just removed. */
const parentsOf = (term) => term.parents.filter((parent) => !session.decided.has(edgeKey(under(term, parent))));

export function pickParent(title, term) {
  const offers = post("place", { term: term.id, top: 9 }).then((queue) =>
    queue.suggestions.map((line) => ({ ...line.tail, path: line.path, probability: line.probability })),
  );
  return pick(title, { offers, requests: true, allows: otherThan(term) });
}

/** Which parents give way to `parent`. Resolves to the words and the body of the decision, or to nothing. */
export async function planMove(term, parent, from) {
  const others = (from ? [from] : parentsOf(term)).filter((old) => old.id !== parent.id);
  let leaving = others;
  if (others.length > 1) {
    const choices = others.map((old, place) => ({ text: name(old), leaving: [old], checked: place === 0 }));
    const title = `Which parent does ${quoted(parent)} replace?`;
    const answer = await choose({ title, choices: [...choices, { text: "All of them", leaving }], submit: "Move" });
    if (!answer) return undefined;
    leaving = answer.leaving;
  }
  const origin = leaving.length ? ` from ${leaving.map(quoted).join(" and ")}` : "";
  return {
    text: `Moved ${quoted(term)}${origin} to ${quoted(parent)}`,
    body: { accept: [edgeOf(under(term, parent))], reject: leaving.map((old) => edgeOf(under(term, old))) },
  };
}

export async function move(term, from) {
  const parent = await pickParent(`Move ${quoted(term)} under`, term);
  const plan = parent && (await planMove(term, parent, from));
  if (plan) decide(plan.text, plan.body);
}

export async function addParent(term) {
  const parent = await pickParent(`A further parent for ${quoted(term)}`, term);
  if (parent) decide(`Added ${inWords(under(term, parent))}`, { accept: [edgeOf(under(term, parent))] });
}

/** `term` is the edge's head. It loses its only parent only after a warning. */
export async function removeEdge(link, term) {
  if (isParent(link) && parentsOf(term).length === 1) {
    const text = `${quoted(term)} would be left outside the tree, or at its top if it has children. Move gives it another parent in one step.`;
    if (!(await confirm("Remove its only parent?", text, "Remove anyway"))) return;
  }
  decide(`Removed ${inWords(link)}`, { reject: [edgeOf(link)] }, { hides: [edgeKey(link)], item: edgeKey(link) });
}

/** Asks whether a term to go under `parent` is one of those with its name. Resolves to { existing }, or to nothing. */
export async function askIfExisting(label, parent, namesakes) {
  if (!namesakes.length) return {};
  const isThere = (term) => term.path.at(-2)?.id === parent.id;
  const choices = [
    { text: "No, it is a new term", checked: !namesakes.some(isThere) },
    ...namesakes.map((term) => ({
      text: ["Yes, it is ", name(term), isThere(term) ? ", which is there already" : ", which gets a further parent"],
      note: pathLine(term.path),
      checked: isThere(term),
      existing: term,
    })),
  ];
  const text = `It is to go under ${quoted(parent)}, and its name is in use.`;
  return choose({ title: `Is “${label}” the existing one?`, text, choices, submit: "Place" });
}

/** The edges that put a request under `parent`, as a new term or as the `existing` one. */
export function placingEdges(request, parent, existing) {
  const same = existing ? [{ head: request, relation: SAME_AS, tail: existing }] : [];
  return [...same, under(existing ?? request, parent)].map(edgeOf);
}

export function addChild(parent) {
  const fields = textFields();
  async function act() {
    const text = fields.value();
    const { terms, request } = await get("namesakes", { label: text.label });
    const answer = await askIfExisting(text.label, parent, terms);
    if (!answer) throw new Error("Nothing was added. Change the label, or cancel.");
    const body = { accept: placingEdges({ id: request }, parent, answer.existing), terms: [{ ...text, request }] };
    await decideInForm(`Added ${quoted(answer.existing ?? text)} under ${quoted(parent)}`, body);
  }
  return form({ title: `A new term under ${quoted(parent)}`, content: fields.element, submit: "Add", act });
}

/** The edits that take a term from one text to another. */
function textEdits(term, old, wanted) {
  const synonymEdits = (op, own, other) =>
    own.synonyms.filter((text) => !other.synonyms.includes(text)).map((text) => ({ op, term, text }));
  return [
    wanted.label !== old.label && { op: "set_label", term, label: wanted.label },
    wanted.definition !== old.definition && { op: "set_definition", term, definition: wanted.definition },
    ...synonymEdits("remove_synonym", old, wanted),
    ...synonymEdits("add_synonym", wanted, old),
  ].filter(Boolean);
}

export const rewordingText = (old, wanted) =>
  wanted.label === old.label ? `Edited ${quoted(old)}` : `Renamed ${quoted(old)} to “${wanted.label}”`;

/** `term` has `definition` and `synonyms` too. */
export function editText(term, item) {
  const fields = textFields(term);
  const shown = fields.value();
  async function act() {
    const edits = textEdits(term.id, shown, fields.value());
    if (edits.length) await decideInForm(rewordingText(term, fields.value()), { edits }, item);
  }
  return form({ title: `Edit ${quoted(term)}`, content: fields.element, submit: "Save", act });
}

export async function merge(term, onMerged) {
  const into = await pick(`Merge ${quoted(term)} into`, { allows: otherThan(term) });
  if (!into) return;
  const text = `Its parents, children and facts go to ${quoted(into)}, and its names become synonyms there.`;
  if (!(await confirm(`Merge ${quoted(term)} into ${quoted(into)}?`, text, "Merge"))) return;
  const edits = [{ op: "merge", term: term.id, into: into.id }];
  decide(
    `Merged ${quoted(term)} into ${quoted(into)}`,
    { edits },
    { onDecided: async (saved) => (await saved) && onMerged(into) },
  );
}

export async function markObsolete(term) {
  const children = term.children > 0 && `Its ${counted(term.children, "child", "children")} will go to`;
  const choices = [
    { text: "Without a replacement", note: children && `${children} its parents.`, checked: true },
    { text: "With a replacement…", note: children && `${children} that term.`, isReplaced: true },
  ];
  const text = "It keeps its id, and loses its edges.";
  const answer = await choose({ title: `Mark ${quoted(term)} obsolete?`, text, choices, submit: "Mark obsolete" });
  const by = answer?.isReplaced && (await pick(`What replaces ${quoted(term)}?`, { allows: otherThan(term) }));
  if (!answer || (answer.isReplaced && !by)) return;
  const edits = [{ op: "mark_obsolete", term: term.id, replaced_by: by ? by.id : "" }];
  decide(`Marked ${quoted(term)} obsolete${by ? `, replaced by ${quoted(by)}` : ""}`, { edits });
}
