// Saving, undoing and redoing. A decision leaves the screen at once and is saved in its turn, so each key acts on
// what is shown, however fast the keys come. If one fails, those behind it are called off, and all are named.
import { call, newKey, post, query } from "./api.js";
import { button } from "./dom.js";
import { say, warn } from "./messages.js";
import { inWords } from "./parts.js";
import { redraw, refresh, retryLater, session } from "./session.js";

const queue = [];
const done = []; // this tab's changes: its undo never takes back another tab's
const undone = [];
const ownRevisions = new Set();
const unconfirmed = new Map(); // the retry key of each decision that got no answer

/** This tab's own changes since `revision` are no surprise to it. */
function seenBy(revision) {
  while (ownRevisions.has(revision + 1)) revision++;
  return revision;
}

function noteRevision(reply) {
  ownRevisions.add(reply.revision);
  return reply;
}

/** `job` has `run` and `text`, and may have `hides` and `item`. Resolves when it has run, or to its error. */
function enqueue(job) {
  for (const key of job.hides ?? []) session.decided.add(key);
  const outcome = new Promise((resolve) => queue.push({ ...job, resolve }));
  if (++session.saving === 1) queueMicrotask(work);
  redraw();
  return outcome;
}

async function work() {
  while (queue.length) {
    const [job] = queue;
    // Every change is safe to repeat, so a lost answer gets one more try.
    const error = await job
      .run()
      .catch((first) => (first.isOutage ? job.run() : Promise.reject(first)))
      .then(
        () => null,
        (last) => last,
      );
    const finished = queue.splice(0, error ? queue.length : 1);
    session.saving = queue.length;
    if (error) callOff(finished, error);
    for (const each of finished) each.resolve(error);
  }
  refresh();
}

function callOff(jobs, error) {
  for (const key of jobs.flatMap((job) => job.hides ?? [])) session.decided.delete(key);
  session.wanted = jobs[0].item;
  const unreported = jobs.filter((job) => !job.isFromForm);
  if (unreported.length)
    warn(
      error,
      unreported.map((job) => job.text()),
    );
  retryLater(error);
  redraw();
}

/** A change that this tab can take back. `undo` and `redo` get the revision seen and a retry key. */
function change({ text, save, undo: reverse, redo: repeat, ...job }) {
  async function run() {
    const entry = { text, item: job.item, undo: reverse, redo: repeat, saved: await save() };
    done.push(entry);
    undone.length = 0;
    say(text, button("plain", "Undo", undo, { key: "U" }));
  }
  return enqueue({ ...job, text: () => text, run });
}

const ACTION = {
  undo: ({ action }, seen) => call("DELETE", `decisions/${action}${query(seen)}`).then(noteRevision),
  redo: ({ action }, seen) => post(`decisions/${action}/redo${query(seen)}`).then(noteRevision),
};

function decision(text, body, options) {
  const [revision, identity] = [session.summary.revision, JSON.stringify(body)];
  async function save() {
    const attempt = `${revision} ${identity}`;
    unconfirmed.set(attempt, unconfirmed.get(attempt) ?? newKey());
    const reply = await post("decisions", { ...body, revision: seenBy(revision), key: unconfirmed.get(attempt) });
    unconfirmed.delete(attempt);
    return noteRevision(reply);
  }
  return change({ text, save, ...ACTION, ...options });
}

/**
 * `body` is that of POST /api/decisions. `hides` are keys for `session.decided`, and `item` is where undo returns.
 * `onDecided` is called at once, with a promise of whether it was saved.
 */
export function decide(text, body, { hides, item, onDecided } = {}) {
  const outcome = decision(text, body, { hides, item });
  onDecided?.(outcome.then((error) => !error));
}

/** A form stays open until its change is saved and drawn, and shows any error itself. */
async function forForm(outcome) {
  const error = await outcome;
  if (error) throw error;
  await refresh({ behindDialog: true });
}

export const decideInForm = (text, body, item) => forForm(decision(text, body, { item, isFromForm: true }));

/** Changes the text of a listed request. That is not in the log of edits, but it can be undone in the same way. */
export function rewordInForm(text, name, before, after, item) {
  const reword = (seen, wanted) => () => call("PUT", "requests", { name, seen, wanted });
  const [forward, back] = [reword(before, after), reword(after, before)];
  return forForm(change({ text, item, save: forward, undo: back, redo: forward, isFromForm: true }));
}

const STEPS = {
  undo: { from: done, to: undone, did: "Undone", offer: () => button("plain", "Redo", redo, { key: "Y" }) },
  redo: { from: undone, to: done, did: "Redone", offer: () => button("plain", "Undo", undo, { key: "U" }) },
};

/** The entry is chosen when its turn comes. It stays on top until the server has answered for it. */
function step(verb, chosen) {
  const { from, to, did, offer } = STEPS[verb];
  const revision = session.summary?.revision;
  const entryOf = () => chosen ?? from.at(-1);
  let entry;

  async function run() {
    entry = entryOf();
    if (!entry) return say(`Nothing to ${verb} in this tab. Earlier decisions are under Decisions.`);
    const forget = () => from.includes(entry) && from.splice(from.indexOf(entry), 1);
    entry.key ??= newKey();
    const reply = await entry[verb](entry.saved, { revision: seenBy(revision), key: entry.key }).catch((error) => {
      if (error.status === 400) forget(); // it was done elsewhere, or a later change depends on it
      throw error;
    });
    forget();
    to.push({ ...entry, key: undefined });
    session.wanted = entry.item;
    const staying = (reply.staying ?? []).map((link) => ` ${inWords(link)} stays, as another decision adds it too.`);
    say(`${did}: ${entry.text}.${staying.join("")}`, offer());
  }
  enqueue({ run, text: () => [verb, (entry ?? entryOf())?.text].filter(Boolean).join(" of: ") });
}

export const undo = () => step("undo");
export const redo = () => step("redo");

/** Undoes or redoes any action of the log. */
export function stepAction(verb, action, text) {
  const own = STEPS[verb].from.find((entry) => entry.saved.action === action);
  step(verb, own ?? { text, saved: { action }, ...ACTION });
}

addEventListener("beforeunload", (event) => session.saving && event.preventDefault());
