// An entity's neighbourhood: parents above, children below, and facts coming in on the left and out on the right.
import { edgeKey, isParent } from "./api.js";
import { h, number, svg } from "./dom.js";
import { addressOf, nameText, relationName } from "./parts.js";

const WIDTH = 840;
const NODE = { width: 152, height: 28, letters: 21 };
const ROW = 36;
const GAP = 62; // between the facts and the row of parents or children
const MOST = { parents: 5, children: 5, incoming: 6, outgoing: 6 };

const shortened = (text, letters) =>
  [...text].length > letters ? `${[...text].slice(0, letters - 1).join("")}…` : text;

function node(term, x, y, style) {
  const box = svg("rect", {
    x: x - NODE.width / 2,
    y: y - NODE.height / 2,
    width: NODE.width,
    height: NODE.height,
    rx: 7,
  });
  const text = svg("text", { x, y: y + 4 }, shortened(nameText(term), NODE.letters));
  return svg(
    "a",
    { class: `node ${style}`, href: addressOf(term), tabindex: -1 },
    svg("title", {}, nameText(term)),
    box,
    text,
  );
}

function sideOf(link, centre) {
  const leaves = link.head.id === centre.id;
  if (isParent(link)) return leaves ? "parents" : "children";
  return leaves ? "outgoing" : "incoming";
}

/** Each side's edges. Suggestions come first, but leave room for what is known. */
function grouped(centre, suggestions) {
  const marked = new Set(suggestions.map(edgeKey));
  const stated = centre.edges.filter((link) => !marked.has(edgeKey(link)));
  const sides = Object.entries(MOST).map(([side, most]) => {
    const on = (links) => links.filter((link) => sideOf(link, centre) === side);
    const known = on(stated).map((link) => ({ link, style: link.accepted ? "accepted" : "known" }));
    const suggested = on(suggestions).map((link) => ({ link, style: "suggested" }));
    return [side, [...suggested.slice(0, Math.max(2, most - known.length)), ...known].slice(0, most)];
  });
  return Object.fromEntries(sides);
}

export function neighbourhood(centre, suggestions, dashed = "Suggested") {
  const sides = grouped(centre, suggestions);
  const band = Math.max(1, sides.incoming.length, sides.outgoing.length) * ROW;
  const top = sides.parents.length ? GAP + 10 : 4;
  const height = top + band + (sides.children.length ? GAP + 10 : 4);
  const [middleX, middleY] = [WIDTH / 2, top + band / 2];
  const lines = [];
  const nodes = [];

  for (const [side, edges] of Object.entries(sides)) {
    const sign = side === "parents" || side === "incoming" ? -1 : 1;
    edges.forEach(({ link, style }, place) => {
      const offset = place - (edges.length - 1) / 2;
      const other = link.head.id === centre.id ? link.tail : link.head;
      if (isParent(link)) {
        const [x, y] = [middleX + offset * (NODE.width + 14), sign < 0 ? 18 : height - 18];
        const [from, to] = [middleY + (sign * NODE.height) / 2, y - (sign * NODE.height) / 2];
        const bend = to - sign * 32;
        lines.push(
          svg("path", {
            class: style,
            d: `M${middleX} ${from} V${bend} C${middleX} ${to - sign * 8} ${x} ${bend + sign * 4} ${x} ${to}`,
          }),
        );
        nodes.push(node(other, x, y, style));
      } else {
        const [x, y] = [middleX + sign * (middleX - NODE.width / 2 - 2), middleY + offset * ROW];
        const [from, to] = [middleX + (sign * NODE.width) / 2, x - (sign * NODE.width) / 2];
        const [bend, level] = [from + sign * 30, from + sign * 60];
        const name = relationName(link.relation.label);
        lines.push(
          svg("path", { class: style, d: `M${from} ${middleY} C${bend} ${middleY} ${bend} ${y} ${level} ${y} H${to}` }),
        );
        lines.push(
          svg(
            "text",
            { class: "relation", x: (level + to) / 2, y: y - 6 },
            svg("title", {}, name),
            `${shortened(name, 18)} →`,
          ),
        );
        nodes.push(node(other, x, y, style));
      }
    });
  }
  const shown = Object.values(sides)
    .flat()
    .filter(({ style }) => style !== "suggested").length;
  const total =
    centre.facts + centre.children + centre.edges.filter((link) => sideOf(link, centre) === "parents").length;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${height}`, role: "group", "aria-label": `Edges of ${centre.label}` },
    lines,
    nodes,
    node(centre, middleX, middleY, "centre"),
  );
  const frame = h("div", { tabindex: -1 }, picture);
  requestAnimationFrame(() => (frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2)); // on a narrow screen
  const legend = [h("span.known", "Known"), h("span.accepted", "Accepted"), h("span.suggested", dashed)];
  return h(
    "figure.neighbourhood",
    frame,
    h("figcaption.muted", legend, total > shown + 1 && h("i", `${shown} of ${number(total)} edges drawn`)),
  );
}
