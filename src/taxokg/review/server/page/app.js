// The frame: the address chooses a view, and keys go to it.
// A view draws into `main`, and may return `keys`, `refresh` (after a decision) and `navigate` (within itself).
import { get, takeToken } from "./api.js";
import { afterDecisions, undo } from "./deciding.js";
import { decisions } from "./decisions.js";
import { fill, latest, notice, number, toast } from "./dom.js";
import { addressOf } from "./parts.js";
import { pick } from "./picker.js";
import { place } from "./place.js";
import { review } from "./queue.js";
import { api, quality } from "./reference.js";
import { taxonomy } from "./taxonomy.js";

const VIEWS = new Map(Object.entries({ review, place, taxonomy, decisions, quality, api }));
const main = document.querySelector("main");
let view = {};
let viewName;

async function summarise() {
  const summary = await get("summary");
  const decided = summary.accepted + summary.rejected;
  fill(document.getElementById("model-name"), summary.name);
  fill(document.getElementById("decided"), number(decided)).hidden = !decided;
  document.title = `${summary.name} · taxokg`;
  return summary;
}

const open = latest(summarise, (summary, name, parameters) => {
  for (const link of document.querySelectorAll("header nav a"))
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  view = VIEWS.get(name)(main, parameters, summary);
  viewName = name;
});

async function route() {
  takeToken();
  const address = new URL(location.hash.slice(2), "view:/");
  const name = VIEWS.has(address.pathname.slice(1)) ? address.pathname.slice(1) : "review";
  const parameters = Object.fromEntries(address.searchParams);
  if (name === viewName && view.navigate) return view.navigate(parameters);
  [view, viewName] = [{}, undefined];
  await open(name, parameters).catch((error) => fill(main, notice("Cannot open the model", error.message)));
}

async function refresh(undone) {
  const summary = await summarise();
  await view.refresh?.(summary, undone);
}

async function search() {
  const term = await pick("Search");
  if (term) location.hash = addressOf(term);
}

function onKey(event) {
  const typing = event.target.closest("input, select, textarea") || document.querySelector("dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const act = { "/": search, u: () => undo(), ...view.keys }[key];
  if (!act) return;
  event.preventDefault();
  // Holding a key down moves through a list, but decides only once.
  if (!event.repeat || !"arpu".includes(key)) act();
}

afterDecisions(refresh);
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
addEventListener("unhandledrejection", (event) => toast(event.reason.message, { error: true }));
// Another tab may have decided something meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || viewName !== "review" || refresh());
document.getElementById("search").addEventListener("click", search);
route();
