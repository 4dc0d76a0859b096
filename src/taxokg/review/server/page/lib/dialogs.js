// Modal dialogs. The browser keeps the focus inside one, and gives it back afterwards.
import { button, fill, h } from "./dom.js";
import { warn } from "./messages.js";

export const isDialogOpen = () => document.querySelector("dialog[open]") !== null;

/** Returns `close(result)`, and a promise of that result. Escape gives nothing. */
export function openDialog(style, title, ...content) {
  const dialog = h("dialog", { class: style, "aria-label": title }, h("h2", title), content);
  const { promise: result, resolve } = Promise.withResolvers();
  function close(value) {
    dialog.close();
    resolve(value);
  }
  dialog.addEventListener("cancel", () => resolve());
  dialog.addEventListener("close", () => {
    resolve();
    dialog.remove();
    if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
  });
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, close, result };
}

/** A labelled input, or with `rows` a text area. */
export function field(label, { value = "", hint, ...attributes } = {}) {
  const control = h(attributes.rows ? "textarea" : "input", { autocomplete: "off", ...attributes });
  control.value = value;
  const element = h("label.field", h("span", label, hint && h("span.muted", ` ${hint}`)), control);
  return { element, control, value: () => control.value.trim() };
}

/**
 * A dialog with a form. `act` runs on submitting. If it fails, the form stays as it is and shows why.
 * Resolves to what `act` returns, or to true if that is nothing. Enter submits; in a text area, Ctrl+Enter.
 */
export function form({ title, text, content, submit, act = () => {}, style = "primary" }) {
  const problem = h("p.problem", { role: "alert" });
  const submitter = h(`button.${style}`, { type: "submit" }, submit);
  let isRunning = false;

  async function onsubmit(event) {
    event.preventDefault();
    if (isRunning) return;
    [isRunning, submitter.ariaDisabled] = [true, "true"];
    fill(problem);
    try {
      close((await act()) ?? true);
    } catch (error) {
      if (problem.isConnected) fill(problem, error.message);
      else warn(error, [title]); // the form was closed meanwhile
    } finally {
      [isRunning, submitter.ariaDisabled] = [false, null];
    }
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    element.requestSubmit();
  }

  const actions = h(
    "div.actions",
    submitter,
    button("other", "Cancel", () => close(), { key: "Esc" }),
  );
  const element = h("form", { onsubmit, onkeydown }, text && h("p.muted", text), content, problem, actions);
  const { close, result } = openDialog("form", title, element);
  (element.querySelector("input:checked") ?? element.querySelector("input, textarea, button")).focus();
  return result;
}

export const confirm = (title, text, submit) => form({ title, text, submit, style: "danger" });

/** One of `choices`, each with a `text` and perhaps a `note`. The one that is `checked` stands ready. */
export function choose({ title, text, choices, submit }) {
  const radios = choices.map(({ checked }) => h("input", { type: "radio", name: "choice", required: true, checked }));
  const rows = choices.map((choice, place) =>
    h("label", radios[place], h("span", choice.text, h("span.muted", choice.note))),
  );
  const content = h("div.radios", { role: "radiogroup", "aria-label": title }, rows);
  return form({ title, text, content, submit, act: () => choices[radios.findIndex((radio) => radio.checked)] });
}

/** Fields for a term's label, definition and synonyms. */
export function textFields({ label = "", definition = "", synonyms = [] } = {}) {
  const fields = [
    field("Label", { value: label, required: true }),
    field("Definition", { value: definition, rows: 3 }),
    field("Synonyms", { value: synonyms.join("\n"), rows: 2, hint: "one a line" }),
  ];
  function value() {
    const [label, definition, lines] = fields.map((each) => each.value());
    const synonyms = lines.split("\n").map((line) => line.trim());
    return { label, definition, synonyms: [...new Set(synonyms.filter(Boolean))] };
  }
  return { element: fields.map((each) => each.element), value };
}
