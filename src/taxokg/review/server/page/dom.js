// Building elements. Strings always become text nodes, so no label can turn into markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened, and false, null and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** h("a.link.muted", { href }, "text"). The attributes are optional. */
export function h(selector, ...rest) {
  const [name, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = filled(document.createElement(name), attributes, rest);
  element.classList.add(...classes);
  return element;
}

export function svg(name, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function button(style, text, onclick, key) {
  const attributes = { type: "button", onclick, "aria-keyshortcuts": key };
  return h(`button.${style}`, attributes, text, key && h("kbd", { "aria-hidden": "true" }, key));
}

export const number = (value) => value.toLocaleString("en");
export const counted = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

let toastTimer;

/** A passing message, with at most one button. An error stays until the next message or a click. */
export function toast(text, { action, error = false } = {}) {
  const box = document.getElementById("toast");
  const hide = () => (box.hidden = true);
  fill(box, h("span", text), action, error && button("plain", "Close", hide));
  box.className = error ? "error" : "";
  box.hidden = false;
  clearTimeout(toastTimer);
  if (!error) toastTimer = setTimeout(hide, 6000);
}

export const notice = (title, text) => h("div.notice", h("h2", title), h("p.muted", text));
export const waiting = (text) => h("div.notice.waiting", h("span.spinner"), h("p.muted", text));

/** Wraps an async function so that only its latest call gets to use its result. */
export function latest(fetchIt, useIt) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const result = await fetchIt(...given);
    if (call === calls) useIt(result, ...given);
  };
}
