// The dialog that finds a term: for search, for a subtree, and for another parent.
import { get } from "./api.js";
import { fill, h, latest } from "./dom.js";
import { meter, trail } from "./parts.js";

/** Resolves to the chosen term, or to nothing. `offers` promises terms to show while the box is empty. */
export function pick(title, offers = Promise.resolve([])) {
  let terms = [];
  let current = 0;
  let chosen;
  let loaded;
  const list = h("ul.choices", { role: "listbox" });
  const input = h("input", { type: "text", placeholder: "Type a name, a synonym or an id", "aria-label": title });
  const hints = h(
    "footer.muted",
    h("kbd", "↑"),
    h("kbd", "↓"),
    " move ",
    h("kbd", "Enter"),
    " choose ",
    h("kbd", "Esc"),
    " close",
  );
  const dialog = h("dialog.picker", { "aria-label": title }, h("h3", title), input, list, hints);

  function choose(term) {
    chosen = term;
    dialog.close();
  }

  function draw() {
    const rows = terms.map((term, place) => {
      const name = h("div", h("b", term.label), term.obsolete && h("span.tag", "obsolete"));
      const where = h(
        "div.muted",
        trail(term.path.slice(0, -1), (above) => above.label),
      );
      const attributes = { role: "option", "aria-selected": String(place === current), onclick: () => choose(term) };
      return h("li", attributes, h("div", name, where), meter(term.probability));
    });
    fill(list, rows, !rows.length && input.value.trim() && h("li.muted", "No term has these words."));
    rows[current]?.scrollIntoView({ block: "nearest" });
  }

  const load = latest(
    (text) => (text ? get("search", { text, top: 30 }) : offers),
    (found) => {
      [terms, current] = [found, 0];
      draw();
    },
  );

  input.addEventListener("input", () => (loaded = load(input.value.trim())));
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    await loaded; // keys act on the answers to what was typed, however fast that was
    if (step) current = Math.max(0, Math.min(terms.length - 1, current + step));
    else if (terms[current]) return choose(terms[current]);
    draw();
  });
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  loaded = load("");
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(chosen))).finally(() =>
    dialog.remove(),
  );
}
