// Accepting everything above a probability as one action, after a preview.
import { edgeOf } from "../lib/api.js";
import { field, form } from "../lib/dialogs.js";
import { counted, fill, h, latest, number, waiting } from "../lib/dom.js";
import { meter, name, percent, sentence } from "../lib/parts.js";
import { decideInForm } from "../lib/saving.js";

export const MOST_AT_ONCE = 1000;
const USUAL = 0.9;

/** What was measured for the highest level that `least` reaches. */
function precisionText(measured, least) {
  const row = measured.findLast((each) => each.min_probability <= least);
  if (!row) return "Too few held-out answers were this probable to measure how often they are right.";
  const which = row.min_probability
    ? `those of at least ${percent(row.min_probability)}`
    : "all, whatever their probability";
  const [low, high] = row.interval.map(percent);
  return `Measured on held-out data: of ${which}, ${percent(row.right)} were right (95% interval ${low} to ${high}).`;
}

/** `find(least)` gives the links, with their probabilities. `measured` is from the summary. */
export function acceptAbove({ find, measured, text }) {
  // Requests can be harder than held-out terms, so a good measurement does not lower the level that is offered.
  const safe = Math.max(USUAL, measured.find((each) => each.right >= USUAL)?.min_probability ?? 0);
  const level = field("Least probability, in percent", {
    type: "number",
    min: 0,
    max: 100,
    required: true,
    value: Math.round(100 * safe),
  });
  const preview = h("div.preview");
  let links; // on show

  function show(found, least) {
    links = found.slice(0, MOST_AT_ONCE);
    const wrong = links.reduce((sum, link) => sum + 1 - link.probability, 0);
    const expected = `By their probabilities, ${wrong < 0.5 ? "less than one" : `about ${number(Math.round(wrong))}`} will be wrong.`;
    const limit = found.length >= MOST_AT_ONCE && " That is the most for one action.";
    const leastSureFirst = links.toSorted((one, other) => one.probability - other.probability);
    const rows = leastSureFirst.map((link) => h("li", sentence(link, name), meter(link.probability)));
    fill(
      preview,
      h(
        "p",
        { role: "status" },
        h("b", `${counted(links.length, "edge")} to accept. `),
        links.length > 0 && expected,
        limit,
      ),
      h("p.muted", precisionText(measured, least)),
      links.length > 0 && h("ul.edges.scroll", { tabindex: 0, "aria-label": "Edges to accept" }, rows),
    );
  }

  const load = latest(find, show, (error) => fill(preview, h("p.problem", error.message)));
  function look() {
    links = undefined;
    fill(preview, waiting("Looking"));
    load(level.control.validity.valid ? Number(level.value()) / 100 : 1);
  }

  function act() {
    if (!links?.length) throw new Error(links ? "Nothing is this probable." : "Wait for the preview.");
    return decideInForm(`Accepted ${counted(links.length, "edge")} of at least ${level.value()}%`, {
      accept: links.map(edgeOf),
    });
  }

  level.control.addEventListener("input", look);
  look();
  const answered = form({
    title: "Accept everything above a probability",
    text,
    content: [level.element, preview],
    submit: "Accept these",
    act,
    style: "accept",
  });
  level.control.select();
  return answered;
}
