// One request: its text, the terms that it may be, its best parents side by side, and the children that it would take.
import { IS_A, get } from "../lib/api.js";
import { button, counted, fill, h, latest, section, tag } from "../lib/dom.js";
import {
  childChips,
  evidence,
  joined,
  meter,
  name,
  nameText,
  pathLine,
  percent,
  quoted,
  termLink,
} from "../lib/parts.js";
import { pick } from "../lib/picker.js";
import { retryLater } from "../lib/session.js";
import * as actions from "./request-actions.js";
import { otherThan } from "./term-actions.js";

const LIKELY_CHILD = 0.5; // from this probability a child is ticked at first
const ANSWERS = { placed: "Placed under ", synonym: "Recorded as ", dismissed: "Dismissed" };

export const answerOf = (request, draw) => [ANSWERS[request.state], joined(request.answer.map((term) => draw(term)))];

function heading(request, editButton) {
  const { id, definition, synonyms } = request.text;
  const cells = [["Id", id], ["Synonyms", synonyms.join(", ")], ...Object.entries(request.columns)];
  const shown = cells.filter(([, text]) => text).map(([title, text]) => h("div", h("dt", title), h("dd", text)));
  const isKnown = request.answer.length > 0 && actions.isWaiting(request);
  const title = h(
    "div",
    h("h1", h("bdi", request.label), request.state === "postponed" && tag("put off")),
    definition ? h("p.definition", definition) : h("p.muted", "No definition. One helps to find its parent."),
    shown.length > 0 && h("dl.cells", shown),
    isKnown &&
      h("p.muted", "It is in the taxonomy already, under ", joined(request.answer.map((term) => termLink(term))), "."),
  );
  return h("div.heading", title, editButton);
}

/** The terms that it may be come first if one is likely. */
function groupsOf(request) {
  const { matches, parents } = actions.optionsOf(request);
  const groups = [
    ["Best parents", parents],
    ["It may exist already", matches],
  ];
  return matches.some(actions.isLikely) ? groups.reverse() : groups;
}

function factList(request, facts) {
  const typed = (term) => [name(term), term.new && tag("new", "warm")];
  const row = ({ relation, tail }) =>
    h("li", h("span.sentence", request.label, " ", h("span.relation", typed(relation)), " ", typed(tail)));
  return facts.length > 0 && h("ul.edges", facts.map(row));
}

/** `isListed` adds what only a listed request can do. `onDecided` is as for `decide`. */
export function requestCard(element, { isListed, onDecided }) {
  let shown; // { request, termOf, facts }
  let choice; // { identity, option: key of the one in hand, ticks: by child, added: children chosen by hand }

  const keyOf = (option) => `${option.link.relation.id} ${option.id}`;
  const isParent = (option) => option.link.relation === IS_A;
  const options = () => groupsOf(shown.request).flatMap(([, own]) => own);
  const inHand = () => options().find((option) => keyOf(option) === choice.option);

  /** Those suggested with a parent, and those that the curator has added. */
  function childrenUnder(parent) {
    const all = new Map([...choice.added, ...(parent?.children ?? [])].map((child) => [child.id, child]));
    return [...all.values()].map((child) => ({
      ...child,
      isTicked: choice.ticks.get(child.id) ?? child.probability >= LIKELY_CHILD,
    }));
  }

  function select(option) {
    if (!option) return;
    const hadFocus = element.querySelector(".option:focus");
    choice.option = keyOf(option);
    draw();
    if (hadFocus) element.querySelector(".option[aria-checked=true]").focus();
  }

  const step = (by) => select(options()[options().findIndex((option) => keyOf(option) === choice.option) + by]);

  function placeUnder(parent) {
    const offered = options().find(
      (option) => isParent(option) && option.id === parent.id && keyOf(option) === choice.option,
    );
    const children = childrenUnder(offered).filter((child) => child.isTicked);
    return actions.place(shown.request, parent, { children, facts: shown.facts, onDecided });
  }

  const recordAs = (term) => actions.recordAsSame(shown.request, term, { facts: shown.facts, onDecided });
  const accept = () => inHand() && (isParent(inHand()) ? placeUnder(inHand()) : recordAs(inHand()));
  const reject = () => inHand() && actions.reject(shown.request, inHand());

  async function pickOne(title, offers, act) {
    const term = await pick(title, { offers, requests: true, allows: otherThan(shown.request) });
    if (term) await act(term);
  }

  const chooseParent = () => pickOne(`Place ${quoted(shown.request)} under`, options().filter(isParent), placeUnder);
  const chooseSame = () =>
    pickOne(`Record ${quoted(shown.request)} as a synonym of`, actions.optionsOf(shown.request).matches, recordAs);

  async function chooseChild() {
    const children = childrenUnder(inHand());
    const offers = children.map((child) => ({ ...child, note: child.isTicked ? "ticked" : "" }));
    const child = await pick(`Tick or untick a child of ${quoted(shown.request)}`, {
      offers,
      allows: otherThan(shown.request),
    });
    if (!child) return;
    const listed = children.find((each) => each.id === child.id);
    if (!listed) choice.added.push(child);
    choice.ticks.set(child.id, !listed?.isTicked);
    draw();
  }

  function optionTile(option) {
    const number = options().findIndex((each) => keyOf(each) === keyOf(option)) + 1;
    const isChosen = keyOf(option) === choice.option;
    const marks = [
      option.is_request && tag("request", "warm"),
      option.is_namesake &&
        tag(
          option.label.toLowerCase() === shown.request.label.toLowerCase() ? "same label" : "has this synonym",
          "warm",
        ),
    ];
    const attributes = {
      role: "radio",
      "aria-checked": String(isChosen),
      tabindex: isChosen ? 0 : -1,
      "data-key": keyOf(option),
    };
    return h(
      "div.option",
      { ...attributes, onclick: () => select(option) },
      h(
        "div.title",
        number < 10 && h("kbd", { "aria-hidden": "true" }, number),
        h("b", name(option), marks),
        meter(option.probability),
      ),
      option.is_request && option.path.length < 2
        ? h("span.path", "Not placed yet")
        : pathLine(option.path.slice(0, -1)),
      option.definition && h("p.muted", { title: option.definition }, option.definition),
    );
  }

  const tiles = (title, own) =>
    section(
      title,
      own.length > 0 && h("div.options", { role: "radiogroup", "aria-label": title }, own.map(optionTile)),
    );

  function childRow(child) {
    function onchange(event) {
      choice.ticks.set(child.id, event.target.checked);
      draw();
    }
    const box = h("input", { type: "checkbox", checked: child.isTicked, "data-key": `child ${child.id}`, onchange });
    return h("label", box, name(child), child.probability != null && h("span.muted", percent(child.probability)));
  }

  function acceptText(option, children) {
    if (!isParent(option))
      return option.label === shown.request.label ? "It is this term" : `Record as a synonym of ${nameText(option)}`;
    const moving = children.filter((child) => child.isTicked).length;
    return `Place under ${nameText(option)}${moving ? `, and move ${counted(moving, "term")} under it` : ""}`;
  }

  const showSiblings = latest(
    (option) => get("entity", { name: option.id }),
    (entity, _, place) => fill(place, section(`Already under ${entity.label}`, childChips(entity))),
    retryLater,
  );

  function waitingParts(request) {
    const { matches, parents } = actions.optionsOf(request);
    const option = inHand() ?? matches.find(actions.isLikely) ?? parents[0];
    choice.option = option && keyOf(option);
    const children = !option || isParent(option) ? childrenUnder(option) : [];
    const siblings = h("div");
    if (option && !option.is_request) showSiblings(option, siblings);
    const buttons = [
      option && button("accept", acceptText(option, children), accept, { key: "A" }),
      option && button("reject", "Not this one", reject, { key: "R" }),
    ];
    const others = [
      button("other", "Another parent…", chooseParent, { key: "P" }),
      button("other", "Synonym of…", chooseSame, { key: "S" }),
      button("other", "Children…", chooseChild, { key: "C" }),
      isListed && button("other", "Later", () => actions.postpone(request), { key: "L" }),
      isListed && button("other", "Dismiss", () => actions.dismiss(request), { key: "D" }),
    ];
    return [
      groupsOf(request).map(([title, own]) => tiles(title, own)),
      !parents.length && section("Best parents", h("p.muted", "None to suggest. Choose one yourself.")),
      section("Move under it", children.length > 0 && h("div.ticks", children.map(childRow))),
      section("Facts to save with it", factList(request, shown.facts)),
      h("div.decide", h("div.actions", buttons), h("div.actions", others)),
      option && section(`Why ${option.label}`, evidence(option.evidence, shown.termOf)),
      siblings,
    ];
  }

  function answeredParts(request) {
    const next =
      request.state === "dismissed"
        ? button("other", "Reopen", () => actions.reopen(request))
        : request.state === "placed" && termLink(request, h("span.button", "Open in the taxonomy"));
    return section("Answer", h("p", answerOf(request, termLink)), h("div.actions", next));
  }

  const canEdit = () => isListed && (actions.isWaiting(shown.request) || shown.request.state === "placed");
  const edit = () => canEdit() && actions.reword(shown.request);

  function draw() {
    const { request } = shown;
    const parts = actions.isWaiting(request) ? waitingParts(request) : answeredParts(request);
    fill(element, h("div.card", heading(request, canEdit() && button("other", "Edit", edit, { key: "E" })), parts));
  }

  /** Without a request, `instead` is shown, and the keys do nothing. */
  function show(request, { termOf, facts = [], instead } = {}) {
    shown = request && { request, termOf, facts };
    if (!request) return fill(element, instead);
    const identity = JSON.stringify([request.name, request.text]);
    if (identity !== choice?.identity) [choice, element.scrollTop] = [{ identity, ticks: new Map(), added: [] }, 0];
    return draw();
  }

  const whileWaiting = (act) => () => shown && actions.isWaiting(shown.request) && act(shown.request);
  const keys = {
    a: accept,
    r: reject,
    p: chooseParent,
    s: chooseSame,
    c: chooseChild,
    arrowleft: () => step(-1),
    arrowright: () => step(1),
  };
  for (let number = 1; number < 10; number++) keys[number] = () => select(options()[number - 1]);
  if (isListed) Object.assign(keys, { l: actions.postpone, d: actions.dismiss });
  const guarded = Object.entries(keys).map(([key, act]) => [key, whileWaiting(act)]);
  return { show, keys: { ...Object.fromEntries(guarded), e: () => shown && edit() } };
}
