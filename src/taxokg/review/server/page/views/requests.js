// The Requests view: the list of requested terms beside the one in hand.
import { call, get, labeller, post, query } from "../lib/api.js";
import { choose, field, form } from "../lib/dialogs.js";
import { button, counted, fill, h, notice, number, tag, waiting } from "../lib/dom.js";
import { selectList } from "../lib/list.js";
import { say } from "../lib/messages.js";
import { keyHints, meter, name } from "../lib/parts.js";
import { refresh, session } from "../lib/session.js";
import { acceptAbove } from "./bulk.js";
import { isLikely, isWaiting, optionsOf, requestKey } from "./request-actions.js";
import { answerOf, requestCard } from "./request-card.js";

const GROUPS = { open: "", postponed: "Put off", placed: "Answered", synonym: "Answered", dismissed: "Answered" };
const ORDER = [...new Set(Object.values(GROUPS))];
const FORMATS =
  "A table needs a column of labels, and may have definitions, synonyms and ids. A plain list has one term a line.";

let lastKey; // of the request in hand, for coming back to this view
let unread = []; // the rows of the last sheet that were not added

function row(request) {
  const title = h("div", h("b", h("bdi", request.label)));
  if (!isWaiting(request)) return h("div.answered", title, h("div.muted", answerOf(request, name)));
  const { matches, parents } = optionsOf(request);
  const match = matches.find(isLikely);
  const best = match ?? parents[0];
  if (match) title.append(tag("may exist", "warm"));
  return [
    h("div", title, h("div.muted", best ? [match ? "as " : "under ", name(best)] : "No suggestion")),
    meter(best?.probability),
  ];
}

/** The first parents of at least this probability. A request that may exist, or that would hang from one left out, waits. */
function safeParents(requests, least) {
  const links = new Map();
  for (const request of requests) {
    const {
      matches,
      parents: [parent],
    } = optionsOf(request);
    const isNew = request.state === "open" && !request.answer.length && !session.decided.has(requestKey(request));
    if (
      isNew &&
      parent?.probability >= least &&
      !matches.some(isLikely) &&
      (!parent.is_request || links.has(parent.id))
    )
      links.set(request.id, { ...parent.link, probability: parent.probability });
  }
  return [...links.values()];
}

function addRequests() {
  const file = field("A file", { type: "file", hint: "CSV, TSV, Excel, JSON or text" });
  const pasted = field("Or paste", { rows: 7, hint: "terms, or cells from a spreadsheet with their header" });
  async function act() {
    const sheets = [...file.control.files, ...(pasted.value() ? [new File([pasted.control.value], "pasted.txt")] : [])];
    if (!sheets.length) throw new Error("Choose a file, or paste some terms.");
    const intakes = [];
    for (const sheet of sheets) intakes.push(await post(`requests${query({ name: sheet.name })}`, sheet));
    const total = (count) => intakes.reduce((sum, intake) => sum + intake[count], 0);
    unread = intakes.flatMap((intake) => intake.problems);
    await refresh({ behindDialog: true });
    const repeated = total("repeated") ? `; ${counted(total("repeated"), "row")} listed already` : "";
    say(
      `Added ${counted(total("added"), "request")}${repeated}${unread.length ? `; ${counted(unread.length, "row")} not read` : ""}`,
    );
  }
  return form({ title: "Add requests", text: FORMATS, content: [file.element, pasted.element], submit: "Add", act });
}

async function clearRequests() {
  const choices = [
    { text: "The answered requests", checked: true, waiting: false },
    { text: "All requests", note: "The text of those that wait is lost.", waiting: true },
  ];
  const text = "Your decisions stay, and so do the requests of serve --terms.";
  const answer = await choose({ title: "Take requests off the list", text, choices, submit: "Take off" });
  if (!answer) return;
  await call("DELETE", `requests${query({ waiting: answer.waiting })}`);
  await refresh();
}

function problemList(problems) {
  const title = h("summary", `${counted(problems.length, "row")} could not be used`);
  return (
    problems.length > 0 &&
    h(
      "details.unread",
      { open: problems.length < 4 },
      title,
      h(
        "ul",
        problems.map((text) => h("li", text)),
      ),
    )
  );
}

export function requests(main) {
  const toolbar = h("div.toolbar");
  const problems = h("div");
  const detail = h("article.detail", { tabindex: -1 }, waiting("Placing the requests"));
  const card = requestCard(detail, { isListed: true });
  const list = selectList({
    label: "Requests",
    keyOf: requestKey,
    row,
    onSelect,
    groupOf: (request) => GROUPS[request.state],
    isOpen: isWaiting,
  });
  const hints = keyHints(["J K", "request"], ["← →", "choice"], ["A", "accept"], ["U", "undo"]);
  const side = h("div.side", { hidden: true }, h("div.scroll", { tabindex: -1 }, problems, list.element), hints);
  let queue;
  let wanted = lastKey;

  function nothingInHand() {
    if (!queue.requests.length) {
      const add = button("primary", "Add requests…", addRequests, { key: "N" });
      const other = h("a.button", { href: "#/review" }, "Review suggestions");
      return notice("Bring a sheet of requested terms", FORMATS, h("div.actions", add, other));
    }
    if (list.hasLostItem()) return notice("That request has left the list", "Press J for the next one.");
    return notice(
      "Every request is answered",
      "See the whole change, and export it.",
      h("a.button.primary", { href: "#/decisions" }, "Go to Decisions"),
    );
  }

  function onSelect(request) {
    lastKey = request && requestKey(request);
    card.show(request, { termOf: labeller(queue), instead: !request && nothingInHand() });
  }

  function bulk() {
    if (!queue?.requests.length || !session.summary.has_probabilities) return undefined;
    const text =
      "Each request gets its first parent, and no children. Those that are put off, or may exist already, are left to you.";
    return acceptAbove({
      find: (least) => safeParents(queue.requests, least),
      measured: session.summary.precision.requests,
      text,
    });
  }

  function draw(loaded) {
    queue = loaded;
    const total = queue.requests.length;
    const left = queue.requests.filter(isWaiting).length;
    const buttons = [
      session.summary.has_probabilities && left > 0 && button("other", "Accept above…", bulk, { key: "B" }),
      button("other", "Add requests…", addRequests, { key: "N" }),
      button("plain", "Clear…", clearRequests),
    ];
    fill(toolbar, h("span.muted", `${number(total - left)} of ${counted(total, "request")} answered`), buttons).hidden =
      !total;
    fill(problems, problemList([...unread, ...queue.problems]));
    side.hidden = !total && !problems.firstChild;
    [session.wanted, wanted] = [session.wanted ?? wanted, undefined];
    list.show(ORDER.flatMap((group) => queue.requests.filter((request) => GROUPS[request.state] === group)));
  }

  toolbar.hidden = true;
  fill(main, toolbar, h("div.split", side, detail));
  return {
    load: () => get("requests"),
    draw,
    fail: (error) => fill(detail, notice("Cannot show the requests", error.message)),
    keys: { ...card.keys, ...list.keys, n: addRequests, b: bulk },
  };
}
