// A list of suggestions beside the one in hand, with its evidence and its buttons.
import { edgeOf, get, isParent, post } from "./api.js";
import { decide } from "./deciding.js";
import { button, counted, fill, h, latest, number } from "./dom.js";
import { neighbourhood } from "./drawing.js";
import { evidence, inWords, meter, percent, section, sentence, termLink, trailOf } from "./parts.js";
import { pick } from "./picker.js";

const MISSING = { yes: "Accept", no: "Reject", did: ["Accepted", "Rejected"], chance: "probability" };
const WORDS = {
  doubtful: { yes: "Keep", no: "Remove", did: ["Kept", "Removed"], chance: "when hidden", dashed: "Doubtful" },
  duplicates: { yes: "Same", no: "Different", did: ["Accepted", "Rejected"] },
};
const keyOf = (edge) => JSON.stringify(edge);

function childrenOf(entity) {
  const shown = entity.edges.filter((link) => isParent(link) && link.tail.id === entity.id).slice(0, 16);
  const rest = entity.children > shown.length && h("li.muted", `and ${number(entity.children - shown.length)} more`);
  return (
    shown.length > 0 &&
    h(
      "ul.cited",
      shown.map((link) => h("li", termLink(link.head))),
      rest,
    )
  );
}

/** `facts` gives the edges that are accepted together with a parent. */
export function bench({ kind, facts = () => [] }) {
  const words = WORDS[kind] ?? MISSING;
  const list = h("ul.queue", { role: "listbox", "aria-label": "Suggestions" });
  const detail = h("article.detail");
  let suggestions = [];
  let current = 0;

  function accept(link, reject = []) {
    const others = facts().length ? `, with ${counted(facts().length, "fact")}` : "";
    const did = reject.length ? "Accepted" : words.did[0];
    return decide(`${did}: ${inWords(link)}${others}`, { accept: [edgeOf(link), ...facts()], reject });
  }

  const reject = (link) => decide(`${words.did[1]}: ${inWords(link)}`, { reject: [edgeOf(link)] });

  async function chooseParent(link) {
    if (!isParent(link)) return;
    const offers = post("place", { term: link.head.id, facts: facts(), top: 9 }).then((queue) =>
      queue.suggestions
        .filter((other) => other.tail.id !== link.tail.id)
        .map((other) => ({ ...other.tail, path: other.path, probability: other.probability })),
    );
    const parent = await pick(`Another parent for ${link.head.label}`, offers);
    if (parent) await accept({ ...link, tail: parent }, parent.id === link.tail.id ? [] : [edgeOf(link)]);
  }

  const lookUp = (term) => get("entity", { name: term.id });
  const showContext = latest(
    (link) => Promise.all([link.unseen ? {} : lookUp(link.head), lookUp(link.tail)]),
    ([head, tail], link, place) => {
      const defined = [head, tail].filter((entity) => entity.definition);
      const centre = link.unseen ? tail : head; // a new term has no edges to draw
      fill(
        place,
        section("Definitions", ...defined.map((entity) => h("p", h("b", entity.label), ": ", entity.definition))),
        section(`Around ${centre.label}`, neighbourhood(centre, [link], words.dashed)),
        isParent(link) && section(`Already under ${tail.label}`, childrenOf(tail)),
        kind === "duplicates" && section(`Around ${tail.label}`, neighbourhood(tail, [])),
      );
    },
  );

  function drawDetail() {
    const link = suggestions[current];
    if (!link) return fill(detail);
    const context = h("div.context");
    const chance =
      link.probability != null &&
      h("div.chance", h("strong", percent(link.probability)), h("span.muted", words.chance));
    const actions = [
      button("accept", words.yes, () => accept(link), "A"),
      button("reject", words.no, () => reject(link), "R"),
      isParent(link) && button("other", "Another parent", () => chooseParent(link), "P"),
    ];
    const title = h("div", h("h1", sentence(link)), h("p.muted", trailOf(link)), h("div.actions", actions));
    fill(detail, h("div.card", h("div.heading", title, chance), section("Evidence", evidence(link)), context));
    showContext(link, context);
  }

  function select(place) {
    current = Math.max(0, Math.min(suggestions.length - 1, place));
    [...list.children].forEach((row, each) => (row.ariaSelected = String(each === current)));
    list.children[current]?.scrollIntoView({ block: "nearest" });
    drawDetail();
  }

  /** Stays on the suggestion in hand, or goes to one of `undone`, or else to what now stands in its place. */
  function show(found, undone = []) {
    const wanted = [...undone, ...suggestions.slice(current, current + 1).map(edgeOf)].map(keyOf);
    const keys = found.map((link) => keyOf(edgeOf(link)));
    const name = (term) => h("b", term.label);
    const rows = found.map((link, place) => {
      const text = h(
        "div",
        h("div", sentence(link, name)),
        h(
          "div.muted",
          trailOf(link, (term) => term.label),
        ),
      );
      return h("li", { role: "option", onclick: () => select(place) }, text, meter(link.probability));
    });
    suggestions = found;
    fill(list, rows);
    select(wanted.map((key) => keys.indexOf(key)).find((place) => place >= 0) ?? current);
  }

  const onCurrent = (act) => () => suggestions[current] && act(suggestions[current]);
  const [down, up] = [() => select(current + 1), () => select(current - 1)];
  const keys = { a: onCurrent(accept), r: onCurrent(reject), p: onCurrent(chooseParent) };
  return { list, detail, show, keys: { ...keys, j: down, k: up, arrowdown: down, arrowup: up } };
}

export function keyHints() {
  const hint = (keys, meaning) =>
    h(
      "span",
      keys.map((key) => h("kbd", key)),
      ` ${meaning}`,
    );
  return h(
    "footer.hints.muted",
    hint(["J", "K"], "move"),
    hint(["A", "R"], "decide"),
    hint(["P"], "parent"),
    hint(["U"], "undo"),
  );
}
