// The cards that take the decisions out: to a file, and into the model.
import { post, query, request } from "../lib/api.js";
import { button, counted, fill, h } from "../lib/dom.js";
import { say } from "../lib/messages.js";
import { refresh, retryLater, session } from "../lib/session.js";

const FORMATS = {
  tsv: "Tab-separated",
  csv: "CSV",
  xlsx: "Excel",
  ttl: "Turtle",
  nt: "N-Triples",
  obo: "OBO",
  txt: "Category paths",
  jsonl: "JSON Lines",
  parquet: "Parquet",
};
const CONTENTS = {
  whole: { text: "Whole knowledge base", file: "reviewed", parameters: { with_kb: true }, formats: FORMATS },
  table: {
    text: "Table of changes",
    file: "changes",
    parameters: { changes: "table" },
    formats: { xlsx: "Excel", csv: "CSV", tsv: "Tab-separated" },
  },
  kgcl: { text: "Changes as KGCL", file: "changes", parameters: {}, formats: { kgcl: "KGCL" } },
  robot: {
    text: "ROBOT template",
    file: "changes",
    parameters: { changes: "robot" },
    formats: { tsv: "Tab-separated", csv: "CSV" },
  },
  added: { text: "Added edges", file: "accepted", parameters: {}, formats: FORMATS },
};

const endingOf = (file) => file?.split(".").at(-1).toLowerCase();
const options = (texts, chosen) =>
  Object.entries(texts).map(([value, text]) => h("option", { value, selected: value === chosen }, text));

/** The command's options, as this page calls them. */
const inPageWords = (text) =>
  text.replace("--with-kb", `“${CONTENTS.whole.text}”`).replace("--changes", `“${CONTENTS.table.text}”`);

export const warningList = (warnings) =>
  warnings.length > 0 &&
  h(
    "ul.warnings",
    warnings.map((text) => h("li", inPageWords(text))),
  );

export function exportCard(source) {
  const texts = Object.fromEntries(Object.entries(CONTENTS).map(([key, each]) => [key, each.text]));
  const content = h("select", { "aria-label": "Content", onchange: offerFormats }, options(texts));
  const format = h("select", { "aria-label": "Format" });
  const outcome = h("div", { role: "status" });
  let isRunning = false;

  function offerFormats() {
    fill(format, options(CONTENTS[content.value].formats, endingOf(source)));
  }

  async function save() {
    const { file, parameters } = CONTENTS[content.value];
    const name = content.value === "whole" && format.value === endingOf(source) ? source : `${file}.${format.value}`;
    const response = await request("GET", `export${query({ format: format.value, ...parameters })}`);
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return [h("p.muted", `Downloaded ${name}.`), warningList(JSON.parse(response.headers.get("taxokg-warnings")))];
  }

  function download() {
    if (isRunning) return;
    isRunning = true;
    fill(outcome, h("p.muted", "Writing the file…"));
    save()
      .catch((error) => h("p.problem", { class: error.isOutage && "outage" }, error.message))
      .then((shown) => fill(outcome, shown))
      .finally(() => (isRunning = false));
  }

  offerFormats();
  const about = source
    ? `In its own format, you get ${source} with only your changes made: put it in the old one's place, and commit it.`
    : "Your source files are never changed.";
  const actions = h("div.actions", content, format, button("primary", "Download", download, { key: "E" }));
  return { element: h("section.card", h("h2", "Export"), h("p.muted", about), actions, outcome), download };
}

let isUpdating = false;

export function updateCard() {
  const element = h("section.card");

  async function update() {
    if (isUpdating || !session.summary.pending) return;
    isUpdating = true;
    draw();
    try {
      const { added_edges: added, removed_edges: removed } = await post("update");
      say(`The model has ${counted(added, "new edge")}, and ${removed} removed.`);
      await refresh();
    } catch (error) {
      retryLater(error);
      throw error;
    } finally {
      isUpdating = false;
      draw();
    }
  }

  function draw() {
    const { pending } = session.summary;
    const state = pending
      ? `It has yet to learn from ${counted(pending, "change")}. Export does not need this.`
      : "It has taken in every decision.";
    const start = button("other", "Update the model", update, { "aria-disabled": String(isUpdating || !pending) });
    fill(element, h("h2", "Model"), h("p.muted", isUpdating ? "Updating…" : state), h("div.actions", start));
  }
  return { element, draw };
}
