// The frame: the address chooses a view, and keys go to it. lib/session.js says what a view is.
import { ApiError, takeToken } from "./lib/api.js";
import { isDialogOpen } from "./lib/dialogs.js";
import { fill, number } from "./lib/dom.js";
import { clearProblems, warn } from "./lib/messages.js";
import { addressOf } from "./lib/parts.js";
import { pick } from "./lib/picker.js";
import { redo, undo } from "./lib/saving.js";
import { catchUp, session, showView } from "./lib/session.js";
import { decisions } from "./views/decisions.js";
import { place } from "./views/place.js";
import { api, quality, showKeys } from "./views/reference.js";
import { requests } from "./views/requests.js";
import { suggestions } from "./views/suggestions.js";
import { taxonomy } from "./views/taxonomy.js";

const VIEWS = new Map(Object.entries({ requests, review: suggestions, place, taxonomy, decisions, quality, api }));
const GO_TO = { r: "requests", s: "review", p: "place", t: "taxonomy", d: "decisions", q: "quality" };
const REPEATING = new Set(["j", "k", "arrowup", "arrowdown", "arrowleft", "arrowright"]);
const POLL_MILLISECONDS = 2000;
const main = document.querySelector("main");
let viewName;
let isAfterG = false;
let isActing = false;

function drawHeader(summary) {
  fill(document.getElementById("model-name"), summary.name);
  fill(document.getElementById("requests-left"), number(summary.terms_left)).hidden = !summary.terms_left;
  document.title = `${summary.name} · taxokg`;
}

function route() {
  const address = new URL(`view:/${location.hash.slice(2)}`);
  const name = VIEWS.has(address.pathname.slice(1)) ? address.pathname.slice(1) : "requests";
  const parameters = Object.fromEntries(address.searchParams);
  if (name === viewName && session.view.navigate) return session.view.navigate(parameters);
  for (const link of document.querySelectorAll("header nav a"))
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  viewName = name;
  main.focus({ preventScroll: true });
  showView(VIEWS.get(name)(main, parameters));
}

/** Draws at once, so that the next key already goes to the new view. */
function go(address) {
  if (location.hash !== address) history.pushState(null, "", address);
  route();
}

async function search() {
  const term = await pick("Search");
  if (term) go(addressOf(term));
}

const GLOBAL_KEYS = { "/": search, "?": showKeys, u: undo, y: redo, g: () => (isAfterG = true), escape: clearProblems };

async function onKey(event) {
  const key = event.key.toLowerCase();
  // A held key moves through a list, but it presses no button and decides only once.
  if (event.repeat && key === "enter" && !event.target.closest("textarea")) return event.preventDefault();
  if (isDialogOpen() || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input:not([type=checkbox]), select, textarea")) return key === "escape" && main.focus();
  if (key === "shift") return;
  const keys = isAfterG
    ? { [key]: () => GO_TO[key] && go(`#/${GO_TO[key]}`) }
    : { ...GLOBAL_KEYS, ...session.view?.keys };
  isAfterG = false;
  if (!keys[key] || key === "tab") return;
  event.preventDefault();
  // While a dialog is on its way, what is typed for it must not be taken for commands.
  if (isActing || (event.repeat && !REPEATING.has(key))) return;
  const acting = keys[key]();
  if (!(acting instanceof Promise)) return;
  isActing = true;
  await acting.finally(() => (isActing = false));
}

/** The second click of a double click would land on whatever the first one brought up. */
function dropSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

function reportFailure(event) {
  if (event.reason instanceof ApiError) event.preventDefault(); // no fault of the page's, so not for the console
  warn(event.reason);
}

async function open() {
  await takeToken();
  route();
}

session.onSummary = drawHeader;
addEventListener("hashchange", open);
addEventListener("keydown", onKey);
addEventListener("click", dropSecondClick, true);
addEventListener("unhandledrejection", reportFailure);
document.getElementById("search").addEventListener("click", search);
document.getElementById("help").addEventListener("click", showKeys);
await open();
addEventListener("focus", catchUp);
document.addEventListener("visibilitychange", catchUp);
setInterval(catchUp, POLL_MILLISECONDS);
