// The Decisions view: the pending change as a diff, the edits that are held back, the actions, and export.
import { get, query } from "../lib/api.js";
import { button, counted, fill, h, notice, number, tag, waiting } from "../lib/dom.js";
import { joined, name, qualifierOf, relationName, termLink } from "../lib/parts.js";
import { stepAction } from "../lib/saving.js";
import { refresh, session } from "../lib/session.js";
import { exportCard, updateCard, warningList } from "./exporting.js";

const PAGE = 50;
const MOST_ROWS = 1000;
const COUNTS = [
  ["new_terms", "new term"],
  ["changed_terms", "term changed", "terms changed"],
  ["added_edges", "edge added", "edges added"],
  ["removed_edges", "edge removed", "edges removed"],
  ["kept_edges", "edge kept", "edges kept"],
  ["rejected_suggestions", "suggestion rejected", "suggestions rejected"],
];

function countTiles(counts) {
  const tile = ([key, one, many = `${one}s`]) =>
    h("li", { class: !counts[key] && "muted" }, h("strong", number(counts[key])), " ", counts[key] === 1 ? one : many);
  return h("ul.counts", { "aria-label": "Counts" }, COUNTS.map(tile));
}

/** A row of the table of changes, as the line that goes and the line that comes. */
function diffLines(row) {
  if (row.change.startsWith("new ")) return [];
  const what = relationName(row.relation) || row.change.replace(/^(add|remove|change) /, "");
  const line = (sign, text, id) =>
    h(
      sign === "+" ? "ins" : "del",
      h("span.sign", sign),
      h("span.what", what),
      h("span", id ? termLink({ id, label: text }) : text),
    );
  if (!row.old && !row.new) return line(row.change === "restore" ? "+" : "−", "");
  return [row.old && line("−", row.old, row.old_id), row.new && line("+", row.new, row.new_id)];
}

function changesByTerm({ rows, total }) {
  const groups = [...Map.groupBy(rows, (row) => row.id).values()].map((own) => {
    const term = { id: own[0].id, label: own[0].label };
    const isGone = own.some((row) => row.change === "remove term" || row.change === "new relation");
    const marks = own.map(
      (row) =>
        (row.change.startsWith("new ") && tag(row.change, "good")) ||
        (row.change === "obsolete" && tag("obsolete", "bad")),
    );
    return h(
      "li",
      h("h3", isGone ? name(term) : termLink(term), marks, term.id !== term.label && h("code.muted", term.id)),
      own.map(diffLines),
    );
  });
  if (!rows.length) return notice("Nothing has changed yet", "What you place, move and edit is listed here.");
  return [
    h("ul.diff", groups),
    total > rows.length &&
      h(
        "p.muted",
        `and ${counted(total - rows.length, "more change")}. The table of changes under Export has them all.`,
      ),
  ];
}

function fileDiff(diff) {
  if (diff instanceof Error) return notice("No diff of the file", diff.message);
  if (!diff.lines.length) return notice("The file is unchanged", "What you place, move and edit is shown here.");
  const line = (text) => h({ "+": "ins", "-": "del", "@": "span.place" }[text[0]] ?? "span", text);
  const rest =
    diff.total > diff.lines.length && h("p.muted", `and ${counted(diff.total - diff.lines.length, "more line")}`);
  return [warningList(diff.warnings), h("pre.diff", diff.lines.map(line)), rest];
}

function actionRow({ action, time, text, edits, note, undone }) {
  const when = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const [verb, title] = undone ? ["redo", "Redo"] : ["undo", "Undo"];
  // The log's own words have bare labels.
  const shared = new Map(edits.flatMap((edit) => edit.terms.filter(qualifierOf).map((term) => [term.id, term])));
  const about = h("p.muted", joined([...shared.values()].map(name)));
  const words = h("div", h("p", text, edits.some((edit) => edit.reason) && tag("held back", "bad")), about);
  const names = { "aria-label": `${title}: ${text}`, "data-key": `${verb} ${action}` };
  return h(
    "li",
    words,
    h("time.muted", note && `${note} · `, when),
    button("other", title, () => stepAction(verb, action, text), names),
  );
}

function heldBackCard(held) {
  const row = ({ action, text, state, reason }) =>
    h(
      "li",
      h("div", h("p", text, tag(state, "bad")), h("p.muted", reason)),
      button("other", "Undo its action", () => stepAction("undo", action, text)),
    );
  const about =
    "The source has changed since these were made, so they are in neither the export nor the model. Make one again, or undo it.";
  return (
    held.length > 0 &&
    h(
      "section.card.held",
      h("h2", `Held back: ${counted(held.length, "edit")}`),
      h("p.muted", about),
      h("ul.log", held.map(row)),
    )
  );
}

function parentless(terms) {
  const text = [
    `${counted(terms.length, "term has", "terms have")} no parent: `,
    joined(terms.map((term) => termLink(term))),
    ".",
  ];
  return terms.length > 0 && h("ul.warnings", h("li", text));
}

export function decisions(main, parameters) {
  const sheet = h("div.sheet", waiting("Loading"));
  const [counts, held, body] = [h("div"), h("div"), h("section.card")];
  const updating = updateCard();
  let exporting;
  let [tab, offset] = [parameters.show ?? "terms", 0];

  function turn(step) {
    offset += step;
    refresh();
  }

  function history(entries) {
    const pages = [
      offset > 0 && button("more", "Newer", () => turn(-PAGE)),
      entries.length > PAGE && button("more", "Older", () => turn(PAGE)),
    ];
    return [
      entries.length
        ? h("ul.log", entries.slice(0, PAGE).map(actionRow))
        : notice("No actions", "Each is saved as you decide."),
      pages,
    ];
  }

  const actions = (undone) => () => get("decisions", { offset, count: PAGE + 1, undone });
  const TABS = {
    terms: { title: "Changes", load: () => {}, draw: (_, change) => changesByTerm(change) },
    file: {
      title: "File diff",
      load: () => get("diff").catch((error) => (error.status === 400 ? error : Promise.reject(error))),
      draw: fileDiff,
    },
    actions: { title: "Actions", load: actions(false), draw: history },
    undone: { title: "Undone", load: actions(true), draw: history },
  };
  const tabOf = (key) => (Object.hasOwn(TABS, key) ? key : "terms");

  function drawBody(content) {
    const offered = Object.keys(TABS).filter((key) => key !== "file" || session.summary.source);
    const link = (key) =>
      h(
        "a",
        { href: `#/decisions${query({ show: key })}`, "aria-current": key === tabOf(tab) && "page" },
        TABS[key].title,
      );
    fill(body, h("nav.tabs", { "aria-label": "Ways to see the decisions" }, offered.map(link)), content);
  }

  function draw([shown, own, change, heldBack]) {
    if (!exporting) {
      exporting = exportCard(session.summary.source);
      fill(sheet, h("h1", "Decisions"), counts, h("div.pair", exporting.element, updating.element), held, body);
    }
    fill(counts, countTiles(session.summary.counts), parentless(change.without_parent));
    fill(held, heldBackCard(heldBack));
    updating.draw();
    drawBody(TABS[shown].draw(own, change));
  }

  function navigate(next) {
    [tab, offset] = [next.show, 0];
    if (exporting) drawBody(waiting("Loading"));
    refresh().then((error) => error && exporting && drawBody(notice("Cannot show this", error.message)));
  }

  fill(main, h("div.scroll", { tabindex: -1 }, sheet));
  return {
    load: () =>
      Promise.all([tabOf(tab), TABS[tabOf(tab)].load(), get("changes", { count: MOST_ROWS }), get("held-back")]),
    draw,
    fail: (error) => fill(sheet, notice("Cannot show the decisions", error.message)),
    navigate,
    keys: { e: () => exporting?.download() },
  };
}
