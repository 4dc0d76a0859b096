// The Decisions view: what has been decided, and the ways to use it.
import { edgeOf, get, post, query, request } from "./api.js";
import { decide, undo } from "./deciding.js";
import { button, counted, fill, h, latest, notice, toast } from "./dom.js";
import { inWords, sentence } from "./parts.js";

const PAGE = 100;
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

function verdictRow(verdict) {
  const names = verdict.known ? ["Removed", "Kept"] : ["Rejected", "Accepted"];
  const [list, did] = verdict.accepted ? ["reject", "Rejected"] : ["accept", "Accepted"];
  const reverse = () => decide(`${did}: ${inWords(verdict)}`, { [list]: [edgeOf(verdict)] });
  const tag = h("span.tag", { class: verdict.accepted ? "good" : "bad" }, names[Number(verdict.accepted)]);
  const state = verdict.overruled ? h("span.muted", "reversed later") : button("plain", "Reverse", reverse);
  return h("li", { class: verdict.overruled && "overruled" }, tag, sentence(verdict), state);
}

function entryRow({ action, time, verdicts, text, edits }) {
  const when = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return h(
    "li",
    h(
      "ul.edges",
      verdicts.length ? verdicts.map(verdictRow) : h("li", text),
      edits.filter((edit) => edit.reason).map((edit) => h("li", h("span.tag.bad", "Held back"), `${edit.text}. ${edit.reason}`)),
    ),
    h("time.muted", when),
    button("other", "Undo", () => undo(action)),
  );
}

function exportCard() {
  const format = h(
    "select",
    { "aria-label": "Format" },
    Object.entries(FORMATS).map(([value, name]) => h("option", { value }, name)),
  );
  async function download(withKb) {
    const response = await request("GET", `export${query({ format: format.value, with_kb: withKb })}`);
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `${withKb ? "reviewed" : "accepted"}.${format.value}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const buttons = [
    button("primary", "Accepted edges", () => download(false)),
    button("other", "Whole knowledge base", () => download(true)),
  ];
  return h(
    "div.card",
    h("h2", "Export"),
    h("p.muted", "Your source files are never changed."),
    h("div.actions", format, buttons),
  );
}

export function decisions(main, _, summary) {
  const counts = h("p.muted");
  const updateCard = h("div.card");
  const log = h("div.card.log");
  let offset = 0;

  async function update({ currentTarget }) {
    currentTarget.disabled = true;
    toast("Updating the model…");
    try {
      const { added_edges: added, removed_edges: removed } = await post("update");
      toast(`The model has ${counted(added, "new edge")}, and ${removed} removed.`);
    } finally {
      await refresh(await get("summary"));
    }
  }

  function turn(step) {
    offset += step;
    return load();
  }

  const load = latest(
    () => get("decisions", { offset, count: PAGE + 1 }),
    (entries) => {
      const pages = [
        offset > 0 && button("more", "Newer", () => turn(-PAGE)),
        entries.length > PAGE && button("more", "Older", () => turn(PAGE)),
      ];
      const none = notice("No decisions yet", "What you accept and reject under Review is listed here.");
      fill(log, entries.length ? h("ul", entries.slice(0, PAGE).map(entryRow)) : none, pages);
    },
  );

  function refresh(now) {
    const start = button("primary", "Update the model", update);
    start.disabled = !now.pending;
    const state = now.pending
      ? `It has yet to learn from ${counted(now.pending, "decision")}.`
      : "It has taken in every decision.";
    fill(updateCard, h("h2", "Model"), h("p.muted", state), h("div.actions", start));
    fill(
      counts,
      `${counted(now.accepted, "edge")} accepted and ${now.rejected} rejected. Each is saved as you decide.`,
    );
    return load();
  }

  fill(
    main,
    h("div.scroll", h("div.sheet", h("h1", "Decisions"), counts, h("div.pair", exportCard(), updateCard), log)),
  );
  refresh(summary);
  return { refresh };
}
