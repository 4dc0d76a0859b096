// A list with one item in hand. Only the curator moves the selection: if the item goes by itself, none is in hand.
import { fill, h } from "./dom.js";
import { session } from "./session.js";

/** `onSelect` gets the item in hand, if there is one. `isOpen` tells the items that still need a decision. */
export function selectList({ label, keyOf, row, onSelect, groupOf = () => "", isOpen = () => true }) {
  const element = h("ul.queue", { role: "listbox", "aria-label": label, tabindex: 0 });
  let items = [];
  let rows = [];
  let key; // of the item in hand
  let lastPlace = 0;

  const placeOf = (wanted) => items.findIndex((item) => keyOf(item) === wanted);
  const current = () => items[placeOf(key)];

  function select(item, { scroll = true } = {}) {
    if (item) key = keyOf(item);
    const place = placeOf(key);
    rows.forEach((each, own) => (each.ariaSelected = String(own === place)));
    element.setAttribute("aria-activedescendant", rows[place]?.id ?? "");
    if (place >= 0) lastPlace = place;
    if (scroll && rows[place]) reveal(rows[place]);
    onSelect(current());
  }

  /** Scrolls the list alone. On a phone, scrollIntoView would pull the page away from the buttons. */
  function reveal(shown) {
    const pane = element.closest(".scroll");
    const [inner, outer] = [shown.getBoundingClientRect(), pane.getBoundingClientRect()];
    pane.scrollTop += Math.min(0, inner.top - outer.top - 32) + Math.max(0, inner.bottom - outer.bottom);
  }

  /** The open item after the one in hand, or else the first. */
  function following(old, place, found) {
    const kept = new Map(found.filter(isOpen).map((item) => [keyOf(item), item]));
    const later = old.slice(place + 1).find((item) => kept.has(keyOf(item)));
    return later ? kept.get(keyOf(later)) : found.find(isOpen);
  }

  function show(all) {
    const [old, place, before] = [items, placeOf(key), key];
    items = all.filter((item) => !session.decided.has(keyOf(item)));
    rows = items.map((item, own) =>
      h("li", { role: "option", id: `item-${own}`, onclick: () => select(item) }, row(item)),
    );
    const heading = (item, own) =>
      groupOf(item) !== (own ? groupOf(items[own - 1]) : "") && h("li.group", { role: "presentation" }, groupOf(item));
    fill(
      element,
      items.map((item, own) => [heading(item, own), rows[own]]),
    );

    let next = items[placeOf(session.wanted)];
    if (next) session.wanted = undefined;
    else if (key === undefined || session.decided.has(key)) [key, next] = [undefined, following(old, place, items)];
    select(next, { scroll: next !== undefined && keyOf(next) !== before });
  }

  function move(step) {
    if (!items.length) return;
    element.focus({ preventScroll: true }); // so that a screen reader follows
    const place = current() ? lastPlace + step : lastPlace + Math.min(step, 0);
    select(items[Math.max(0, Math.min(items.length - 1, place))]);
  }

  const [down, up] = [() => move(1), () => move(-1)];
  const keys = { j: down, k: up, arrowdown: down, arrowup: up };
  return { element, show, current, keys, hasLostItem: () => key !== undefined && !current() && items.length > 0 };
}
