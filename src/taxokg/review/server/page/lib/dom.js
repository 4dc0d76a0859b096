// Building elements. Strings always become text nodes, so no label can turn into markup.

const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

const identityOf = (control) =>
  control.dataset.key ?? control.ariaKeyShortcuts ?? control.ariaLabel ?? control.textContent;

/**
 * Replaces an element's children. Lists are flattened, and false, null and "" are left out.
 * If the focus was inside, it goes to the control that stands for the same thing, or else stays nearby.
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused !== element && element.contains(focused);
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (hadFocus) {
    const controls = [...element.querySelectorAll(FOCUSABLE)];
    const twin =
      controls.find((each) => each === focused) ?? controls.find((each) => identityOf(each) === identityOf(focused));
    (twin ?? element.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
  return element;
}

/** h("a.link.muted", { href }, "text"). The attributes are optional. */
export function h(selector, ...rest) {
  const [name, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = filled(document.createElement(name), attributes, rest);
  if (classes.length) element.classList.add(...classes);
  return element;
}

export function svg(name, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function button(style, text, act, { key, ...attributes } = {}) {
  const all = { type: "button", onclick: () => act(), "aria-keyshortcuts": key, ...attributes };
  return h(`button.${style}`, all, h("span", text), key && h("kbd", { "aria-hidden": "true" }, key));
}

export const number = (value) => value.toLocaleString("en");
export const counted = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export const tag = (text, style) => h("span.tag", { class: style }, text);
export const notice = (title, text, ...more) => h("div.notice", h("h2", title), h("p.muted", text), more);
export const waiting = (text) => h("div.notice.waiting", h("span.spinner"), h("p.muted", text));
export const section = (title, ...content) => content.flat().some(Boolean) && h("section", h("h2", title), content);

/** Wraps an async function so that only its latest call gets to use its result, or to report its error. */
export function latest(fetchIt, useIt, onError) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    try {
      const result = await fetchIt(...given);
      if (call === calls) useIt(result, ...given);
    } catch (error) {
      if (call === calls) onError(error, ...given);
    }
  };
}
