// The Place view: parents for one term, with optional facts about it.
import { post, suggestionsOf } from "./api.js";
import { bench, keyHints } from "./bench.js";
import { button, fill, h, latest, notice } from "./dom.js";

export function place(main, parameters, summary) {
  const term = h("input", { type: "text", id: "term", required: true, autocomplete: "off", value: parameters.term });
  const factRows = h("div.facts");
  const status = h("div");
  let asked; // the term and the facts that the answers on show are for
  const { list, detail, show, keys } = bench({ facts: () => asked.facts });

  function addFact() {
    const field = (name, more) =>
      h("input", { type: "text", required: true, placeholder: name, "aria-label": name, ...more });
    const row = h(
      "div.fact",
      field("Relation", { list: "relations" }),
      field("Other term"),
      button("plain", "Remove", () => row.remove()),
    );
    factRows.append(row);
    row.firstChild.focus();
  }

  const load = latest(
    (question) => post("place", question),
    (queue, question, undone) => {
      asked = question;
      show(suggestionsOf(queue), undone);
      fill(
        status,
        !queue.suggestions.length && notice("No parent to suggest", "All the candidates are known or decided."),
      );
    },
  );

  async function submit(event) {
    event?.preventDefault();
    const facts = [...factRows.children].map((row) => [term.value, row.children[0].value, row.children[1].value]);
    show([]);
    await load({ term: term.value, facts });
    document.activeElement.blur(); // so that the keys decide, and do not type
  }

  const form = h(
    "form.placing",
    { onsubmit: submit },
    h("label", { for: "term" }, h("h2", "Where does a term go?")),
    term,
    factRows,
    h(
      "datalist",
      { id: "relations" },
      summary.relations.map((relation) => h("option", { value: relation.label })),
    ),
    h("div.actions", h("button.primary", { type: "submit" }, "Find parents"), button("other", "Add a fact", addFact)),
  );
  fill(
    detail,
    notice(
      "Type a term, new or known",
      "Facts help when a name says little. They are accepted together with the parent.",
    ),
  );
  fill(main, h("div.split", h("div.side", form, h("div.scroll", list, status), keyHints()), detail));
  if (parameters.term) submit();
  else term.focus();
  return { keys, refresh: (_, undone) => asked && load(asked, undone) };
}
