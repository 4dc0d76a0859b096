// The dialog that finds a term.
import { get } from "./api.js";
import { openDialog } from "./dialogs.js";
import { fill, h, latest, tag } from "./dom.js";
import { keyHints, meter, name, pathLine } from "./parts.js";

const SHOWN = 30;

/** The synonym that a search found a term by, if its label does not show why. */
function foundBy(term, text) {
  const has = (own) =>
    text
      .toLowerCase()
      .split(/\s+/)
      .every((word) => own.toLowerCase().includes(word));
  return text && !has(term.label) && term.synonyms?.find(has);
}

function rowOf(term, text) {
  const marks = [
    term.obsolete && tag("obsolete"),
    term.is_request && tag("request", "warm"),
    term.note && tag(term.note),
  ];
  const synonym = foundBy(term, text);
  const title = h("div", h("b", name(term)), marks, synonym && h("span.muted", ` also “${synonym}”`));
  const where = term.is_request ? h("span.path", "Not placed yet") : term.path && pathLine(term.path.slice(0, -1));
  return [h("div", title, where), meter(term.probability)];
}

/**
 * Resolves to the chosen term, or to nothing. `offers` are terms, or a promise of them, to show while the box is empty.
 * With `requests`, the requests that wait are found too. `allows` leaves terms out.
 */
export function pick(title, { offers = [], requests = false, allows = () => true } = {}) {
  let terms = [];
  let current = 0;
  let loaded;
  const list = h("ul.choices", { role: "listbox", id: "choices", "aria-label": "Terms" });
  const note = h("p.note.muted", { role: "status" });
  const input = h("input", {
    role: "combobox",
    placeholder: "Type a name, a synonym, words of a path, or an id",
    autocomplete: "off",
    "aria-label": title,
    "aria-controls": "choices",
    "aria-expanded": "true",
  });
  const hints = keyHints(["↑ ↓", "move"], ["Enter", "choose"], ["Esc", "close"]);
  const { dialog, close, result } = openDialog(
    "picker",
    title,
    input,
    h("div.scroll", { tabindex: -1 }, list, note),
    hints,
  );

  function select(place) {
    current = Math.max(0, Math.min(terms.length - 1, place));
    [...list.children].forEach((row, own) => (row.ariaSelected = String(own === current)));
    list.children[current]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", list.children[current]?.id ?? "");
  }

  function show(found, text) {
    terms = found.slice(0, SHOWN).filter(allows);
    const option = (term, place) => ({ role: "option", id: `choice-${place}`, onclick: () => close(term) });
    fill(
      list,
      terms.map((term, place) => h("li", option(term, place), rowOf(term, text))),
    );
    fill(note, found.length > SHOWN && "There are more. Add a word, such as a parent's name.");
    if (text && !terms.length) fill(note, "No term fits these words.");
    select(0);
  }

  function fail(error) {
    show([], "");
    fill(note, error.message);
  }

  const load = latest((text) => (text ? get("search", { text, top: SHOWN + 1, requests }) : offers), show, fail);
  input.addEventListener("input", () => (loaded = load(input.value.trim())));
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    input.readOnly = !step; // keys act on the answers to what was typed, however fast that was
    await loaded;
    input.readOnly = false;
    if (step) select(current + step);
    else if (terms[current]) close(terms[current]);
  });
  dialog.addEventListener("click", (event) => event.target === dialog && event.detail < 2 && close());
  loaded = load("");
  return result;
}
