// What is only read: the Quality view, examples of the API, and the list of keys.
import { request } from "../lib/api.js";
import { openDialog } from "../lib/dialogs.js";
import { button, fill, h, notice, waiting } from "../lib/dom.js";

export function quality(main) {
  const place = h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Quality" }, waiting("Loading"));
  fill(main, place);
  place.focus();
  return {
    load: async () => (await request("GET", "quality")).text(),
    // The server draws this, since `evaluate` writes the same. It escapes all text, and the markup holds no script.
    draw: (html) => fill(place, new DOMParser().parseFromString(html, "text/html").body.firstChild),
    fail: (error) => fill(place, notice("Cannot show the figures", error.message)),
  };
}

const EXAMPLES = [
  ["The parents of a term", "classify?term=ghost+orchid&top=3"],
  ["The missing part of a fact", "predict?head=ghost+orchid&relation=part+of"],
  [
    "Place several requests together",
    "complete",
    { terms: ["orchid", { label: "ghost orchid", definition: "A leafless orchid." }] },
  ],
  [
    "Accept an edge. With a key, it is safe to send again",
    "decisions",
    { accept: [["ghost orchid", "is_a", "orchid"]], key: "my-first-call" },
  ],
  ["The pending change", "changes"],
  ["The knowledge base with every edit", "export?format=tsv&with_kb=true"],
];

export function api(main) {
  const command = (path, body) =>
    `curl '${new URL(`api/${path}`, location.href)}'${body ? ` \\\n  --json '${JSON.stringify(body)}'` : ""}`;
  const examples = EXAMPLES.map(([title, path, body]) => h("section", h("h2", title), h("pre", command(path, body))));
  const about = [
    h("a.link", { href: "openapi.json" }, "openapi.json"),
    " describes every route, for any OpenAPI tool. If the server has a token, add ",
    h("code", "-H 'Authorization: Bearer TOKEN'"),
    ".",
  ];
  fill(
    main,
    h("div.scroll", h("div.sheet.examples", h("h1", "JSON API"), h("p.muted", about), h("div.card", examples))),
  );
  return { load() {}, draw() {}, fail() {} };
}

const KEYS = {
  Anywhere: [
    ["/", "Search"],
    ["U Y", "Undo, redo"],
    ["G R", "Go to Requests"],
    ["G S", "Go to Suggestions"],
    ["G P", "Go to Place a term"],
    ["G T", "Go to Taxonomy"],
    ["G D", "Go to Decisions"],
    ["G Q", "Go to Quality"],
    ["Esc", "Leave a field, close a message"],
    ["Ctrl Enter", "Save a form"],
  ],
  Requests: [
    ["J K", "Next, previous"],
    ["← → 1…9", "Choose a parent or a match"],
    ["A R", "Accept it, reject it"],
    ["P", "Another parent"],
    ["S", "Synonym of"],
    ["C", "Children"],
    ["E", "Edit"],
    ["L D", "Later, dismiss"],
    ["N", "Add requests"],
    ["B", "Accept above a probability"],
  ],
  Taxonomy: [
    ["J K", "Down, up"],
    ["→ ←", "Open, close"],
    ["E", "Edit"],
    ["M", "Move"],
    ["P C", "Add a parent, a child"],
    ["S", "Merge into"],
    ["O", "Mark obsolete"],
  ],
  Suggestions: [
    ["A R", "Accept, reject"],
    ["M P", "Move here, move elsewhere"],
    ["B", "Accept above a probability"],
  ],
  Decisions: [["E", "Export"]],
};

export function showKeys() {
  const row = ([keys, meaning]) =>
    h(
      "div",
      h(
        "dt",
        keys.split(" ").map((key) => h("kbd", key)),
      ),
      h("dd", meaning),
    );
  const groups = Object.entries(KEYS).map(([title, rows]) => h("section", h("h3", title), h("dl", rows.map(row))));
  const { close } = openDialog(
    "form keys",
    "Keys",
    h("div.columns", groups),
    h(
      "div.actions",
      button("other", "Close", () => close(), { key: "Esc" }),
    ),
  );
}
