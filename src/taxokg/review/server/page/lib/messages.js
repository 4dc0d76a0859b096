// A passing line says what was saved. Problems stay until they are closed, and nothing writes over them.
import { button, fill, h } from "./dom.js";

const SHOWN_MILLISECONDS = 8000;
const OUTAGE = "The server does not answer. Your earlier decisions are saved, and the page goes on when it is back.";
const status = document.getElementById("status");
const problems = document.getElementById("problems");
let timer;

export function say(text, action) {
  fill(status, h("div.message", h("span", text), action));
  clearTimeout(timer);
  timer = setTimeout(() => status.matches(":focus-within, :hover") || fill(status), SHOWN_MILLISECONDS);
}

/** `lost` says, in words, what was not saved. */
export function warn(error, lost = []) {
  const text = error.isOutage ? OUTAGE : error.message;
  if (!lost.length && [...problems.querySelectorAll("p")].some((shown) => shown.textContent === text)) return;
  if (error.isOutage) problems.querySelector(".outage:not(:has(li))")?.remove();
  const list =
    lost.length > 0 &&
    h(
      "ul",
      lost.map((text) => h("li", `${error.isOutage ? "Not confirmed" : "Not done"}: ${text}`)),
    );
  const close = button("plain", "Close", () => message.remove(), { key: "Esc" });

  const message = h("div.message.problem", { class: error.isOutage && "outage" }, h("div", h("p", text), list), close);
  problems.append(message);
  if (lost.length) fill(status);
}

const hasOutage = () => problems.querySelector(".outage") !== null;

export function endOutage() {
  if (!hasOutage()) return;
  for (const message of document.querySelectorAll(".outage")) message.remove();
  if (!status.firstChild) say("The server is back. The page shows what is saved.");
}

export function clearProblems() {
  fill(problems);
}
