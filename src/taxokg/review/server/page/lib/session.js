// Keeps the view in step with the server.
//
// A view has `load(summary)`, which fetches and draws nothing, and `draw(data)`, which can be called again with the
// same data. `fail(error)` stands in for the first draw. It may have `keys`, and `navigate` for its own addresses.
import { get, useToken } from "./api.js";
import { field, form, isDialogOpen } from "./dialogs.js";
import { endOutage, warn } from "./messages.js";

export const session = {
  view: undefined,
  summary: undefined, // as of the last draw, so its revision is the one that the curator sees
  qualifiers: new Map(), // by id, for the terms that share a label
  saving: 0, // changes on their way to the server
  decided: new Set(), // keys of what this tab has decided since the last draw, which views leave out
  wanted: undefined, // the key of an item to come back to
  onSummary: undefined,
};

let turn = 0;
let drawn; // { data } of the view on show
let loading = 0;
let isBehind = false;
let isPolling = false;

function markBusy() {
  document.body.dataset.busy = String(loading + session.saving > 0);
}

export function showView(view) {
  [session.view, drawn, session.wanted] = [view, undefined, undefined];
  refresh();
}

/** Draws the same data again, for a change in `session.decided`. What is being loaded is out of date by then. */
export function redraw() {
  turn++;
  markBusy();
  if (drawn) session.view.draw(drawn.data);
}

/**
 * Loads and draws the view, and resolves to the error if that fails.
 * Nothing changes behind a dialog, so what it saves is checked against what the curator saw on opening it.
 */
export async function refresh({ behindDialog = false } = {}) {
  const [own, view] = [++turn, session.view];
  loading++;
  markBusy();
  try {
    const summary = await get("summary");
    const isSame = summary.stamp === session.summary?.stamp;
    const [data, qualifiers] = await Promise.all([view.load(summary), !isSame && get("qualifiers")]);
    if (own !== turn || session.saving) return;
    isBehind = isDialogOpen() && !behindDialog && drawn !== undefined;
    if (isBehind) return;
    if (qualifiers) session.qualifiers = new Map(Object.entries(qualifiers));
    [session.summary, drawn] = [summary, { data }];
    session.decided.clear();
    session.onSummary(summary);
    view.draw(data);
    endOutage();
  } catch (error) {
    if (own !== turn) return;
    report(error);
    return error;
  } finally {
    loading--;
    markBusy();
  }
}

function report(error) {
  isBehind = error.isOutage || error.status === 401;
  if (!drawn) session.view.fail(error);
  if (error.status === 401) askForToken();
  else if (drawn || error.isOutage) warn(error);
}

/** For a part of a view that could not be fetched: the view is loaded again once the server answers. */
export function retryLater(error) {
  isBehind ||= error.isOutage;
}

/** Follows other windows, `update` and `train`, and recovers from an outage. */
export async function catchUp() {
  if (document.hidden || isPolling || loading || session.saving || isDialogOpen()) return;
  isPolling = true;
  const stamp = await get("stamp").catch((error) => error);
  isPolling = false;
  if (stamp instanceof Error) {
    if (stamp.isOutage || stamp.status === 401) report(stamp);
  } else if (!loading && (isBehind || (drawn && stamp !== session.summary.stamp))) await refresh();
}

async function askForToken() {
  if (isDialogOpen()) return;
  const token = field("Token", { type: "password", required: true, autocomplete: "current-password" });
  const rejected = (error) => Promise.reject(error.status === 401 ? new Error("That is not its token.") : error);
  const isOpen = await form({
    title: "This server needs its token",
    text: "It is the one that the server was started with, as TAXOKG_TOKEN or --token. This browser remembers it.",
    content: token.element,
    submit: "Open",
    act: () => useToken(token.value()).catch(rejected),
  });
  if (isOpen) refresh();
}

document.addEventListener("close", () => setTimeout(() => isBehind && !loading && drawn && catchUp()), true);
