// The Place view: one new term, with optional facts about it. Answers are shown only for the form as it stands.
import { labeller, post } from "../lib/api.js";
import { field } from "../lib/dialogs.js";
import { button, fill, h, notice, waiting } from "../lib/dom.js";
import { refresh, retryLater, session } from "../lib/session.js";

import { requestCard } from "./request-card.js";

const EMPTY = { label: "", definition: "", facts: [], isAsked: false };

// The form outlives this view, so that Back and a reload find it as it was.
const stored = () => JSON.parse(sessionStorage.getItem("place")) ?? EMPTY;
const store = (draft) => sessionStorage.setItem("place", JSON.stringify(draft));

export function place(main, parameters) {
  if (parameters.term) {
    store({ ...EMPTY, label: parameters.term, isAsked: true });
    history.replaceState(null, "", "#/place");
  }
  const label = field("Term", { required: true });
  const definition = field("Definition", { rows: 3, hint: "optional, but it helps the most" });
  const factRows = h("div.facts");
  const relations = h("datalist", { id: "relations" });
  const detail = h("article.detail", { tabindex: -1, "aria-label": "Answers" });
  const card = requestCard(detail, { onDecided });
  const showInstead = (instead) => card.show(undefined, { instead });
  const prompt = () =>
    notice("Where does a new term go?", "Type it, and press Enter. Any facts are saved together with its parent.");
  const fail = (error) => stored().isAsked && showInstead(notice("No answer", error.message));

  function typed() {
    const facts = [...factRows.children].map((row) => [...row.querySelectorAll("input")].map((input) => input.value));
    return { label: label.control.value, definition: definition.control.value, facts };
  }

  function onEdit() {
    store({ ...typed(), isAsked: false });
    showInstead(prompt());
  }

  function factRow(values = ["", ""]) {
    const input = (title, value, more) =>
      h("input", { required: true, placeholder: title, "aria-label": title, value, ...more });
    function remove() {
      row.remove();
      onEdit();
      label.control.focus();
    }
    const row = h(
      "div.fact",
      input("Relation", values[0], { list: "relations" }),
      input("Other term", values[1]),
      button("plain", "×", remove, { "aria-label": "Remove this fact" }),
    );
    return row;
  }

  function addFact() {
    factRows.append(factRow());
    factRows.lastChild.firstChild.focus();
    onEdit();
  }

  function setForm(draft) {
    [label.control.value, definition.control.value] = [draft.label, draft.definition];
    fill(factRows, draft.facts.map(factRow));
    showInstead(draft.isAsked ? waiting("Looking for parents") : prompt());
  }

  /** The next term starts with an empty form, where typing cannot be taken for commands. A failed save comes back. */
  async function onDecided(saved) {
    const draft = stored();
    store(EMPTY);
    setForm(EMPTY);
    label.control.focus();
    if ((await saved) || stored().label) return;
    store({ ...draft, isAsked: false });
    setForm(stored());
  }

  /** The focus stays where it is: an answer that comes late must not turn typing into decisions. */
  function onsubmit(event) {
    event.preventDefault();
    store({ ...typed(), isAsked: true });
    showInstead(waiting("Looking for parents"));
    refresh().then((error) => error && fail(error));
  }

  function selectTerm() {
    label.control.focus();
    label.control.select();
  }

  async function load() {
    const draft = stored();
    const body = { term: { label: draft.label, definition: draft.definition }, facts: draft.facts };
    const queue = draft.isAsked && (await post("requests/try", body).catch((error) => error));
    return { asked: JSON.stringify(draft), queue };
  }

  function draw({ asked, queue }) {
    fill(
      relations,
      session.summary.relations.map((relation) => h("option", { value: relation.label })),
    );
    if (!queue || asked !== JSON.stringify(stored())) return;
    if (queue instanceof Error) {
      retryLater(queue);
      return fail(queue);
    }
    card.show(queue.requests[0], { termOf: labeller(queue), facts: queue.facts });
  }

  const buttons = h(
    "div.actions",
    h("button.primary", { type: "submit" }, "Find parents"),
    button("other", "Add a fact", addFact),
  );
  const hint = h(
    "p.hint.muted",
    h("kbd", "Esc"),
    " leaves the form, so that keys decide. ",
    h("kbd", "N"),
    " comes back.",
  );
  const form = h(
    "form.placing",
    { onsubmit, oninput: onEdit, "aria-label": "A new term" },
    label.element,
    definition.element,
    factRows,
    relations,
    buttons,
    hint,
  );
  fill(main, h("div.split", h("div.side", form), detail));
  setForm(stored());
  if (!stored().isAsked) label.control.focus();
  return { load, draw, fail, keys: { ...card.keys, n: selectTerm } };
}
