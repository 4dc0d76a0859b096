// The taxonomy tree. A branch is fetched a page at a time when it is opened, so the taxonomy's size does not matter.
// A row is known by its path, since a term with two parents has two rows.
import { get } from "../lib/api.js";
import { fill, h, number, tag } from "../lib/dom.js";
import { retryLater } from "../lib/session.js";

const PAGE = 100;
const MOST_PER_CALL = 1000;
const keyOf = (path) => JSON.stringify(path);
const failedBranch = (error) => ({ total: 0, nodes: [], error });

// These outlive the view, so that a decision or a visit elsewhere leaves the tree as it was.
const opened = new Set([keyOf([])]);
const sizes = new Map(); // how many children to fetch, by parent
const lastPaths = new Map(); // the row at which each term was last chosen

export function openBranchOf(term) {
  if (lastPaths.has(term.id)) opened.add(keyOf(lastPaths.get(term.id)));
}

async function fetchBranch(parent) {
  const branch = { total: 1, nodes: [] };
  const wanted = sizes.get(parent) ?? PAGE;
  while (branch.nodes.length < Math.min(wanted, branch.total)) {
    const offset = branch.nodes.length;
    const page = await get("children", { parent, offset, count: Math.min(wanted - offset, MOST_PER_CALL) });
    branch.total = page.total;
    branch.nodes.push(...page.nodes);
  }
  return branch;
}

/** Adds to `branches`, by parent, those that are open at or below `path`. One that fails has its `error`. */
async function fetchOpen(branches, path = [], revealed = []) {
  const parent = path.at(-1);
  if (!branches.has(parent) || branches.get(parent).error)
    branches.set(parent, await fetchBranch(parent).catch(failedBranch));
  const branch = branches.get(parent);
  const next = path.every((id, depth) => id === revealed[depth]) ? revealed[path.length] : undefined;
  // A term beyond the fetched pages is put on top.
  if (next !== undefined && branch.nodes.length < branch.total && !branch.nodes.some((node) => node.id === next))
    branch.nodes.unshift(await get("entity", { name: next }));
  const below = branch.nodes.filter((node) => node.children && opened.has(keyOf([...path, node.id])));
  await Promise.all(below.map((node) => fetchOpen(branches, [...path, node.id], revealed)));
  return branches;
}

function rowsOf(branches, path = []) {
  const { nodes, total, error } = branches.get(path.at(-1)) ?? { nodes: [], total: 0 };
  const rows = nodes.flatMap((node) => {
    const own = [...path, node.id];
    const isOpen = node.children > 0 && opened.has(keyOf(own));
    return [{ node, path: own, isOpen }, ...(isOpen ? rowsOf(branches, own) : [])];
  });
  if (error) return [{ path: [...path, null], error }];
  return nodes.length < total ? [...rows, { path: [...path, null], left: total - nodes.length }] : rows;
}

/** Fetches the open branches, and those on the way to an entity's row: the one last chosen, if it is still there. */
export async function loadTree(entity, branches = new Map()) {
  const remembered = lastPaths.get(entity?.id);
  const isParent = (id) => entity.parents.some((parent) => parent.id === id);
  const fits = remembered && (remembered.length > 1 ? isParent(remembered.at(-2)) : !entity.parents.length);
  const isInTree = entity?.parents.length || entity?.children;
  for (const path of isInTree ? [...(fits ? [remembered] : []), entity.path.map((term) => term.id)] : []) {
    for (let depth = 1; depth < path.length; depth++) opened.add(keyOf(path.slice(0, depth)));
    await fetchOpen(branches, [], path);
    if (rowsOf(branches).some((row) => keyOf(row.path) === keyOf(path))) return { branches, path };
  }
  return { branches: await fetchOpen(branches) };
}

export function tree(onChoose) {
  const element = h("ul.tree", { role: "tree", "aria-label": "Taxonomy", tabindex: 0 });
  let branches = new Map();
  let rows = [];
  let selected = "";
  let revealed; // the path of the term in hand

  const place = () => rows.findIndex((row) => keyOf(row.path) === selected);

  function choose(row) {
    if (!row) return;
    selected = keyOf(row.path);
    element.focus({ preventScroll: true }); // so that a screen reader follows
    draw("nearest");
    if (!row.node) return;
    lastPaths.set(row.node.id, row.path);
    onChoose(row.node);
  }

  async function fetchMissing() {
    draw();
    await fetchOpen(branches, [], revealed);
    draw();
  }

  function setOpen(row, isOpen) {
    if (!row.node) return showMore(row);
    if (isOpen) opened.add(keyOf(row.path));
    else opened.delete(keyOf(row.path));
    const hidesSelection = !isOpen && selected.startsWith(`${keyOf(row.path).slice(0, -1)},`);
    if (hidesSelection) choose(row);
    return void fetchMissing();
  }

  async function showMore(row) {
    const parent = row.path.at(-2);
    if (row.left) sizes.set(parent, (sizes.get(parent) ?? PAGE) + PAGE);
    const [position, wasSelected] = [rows.indexOf(row), keyOf(row.path) === selected];
    branches.set(parent, await fetchBranch(parent).catch(failedBranch));
    await fetchMissing();
    if (wasSelected) choose(rows[position]);
  }

  function item(row, position) {
    const { node, path, isOpen, error } = row;
    if (error) retryLater(error);
    function onclick(event) {
      if (!node || event.target.matches(".toggle")) return setOpen(row, !isOpen);
      choose(row);
      return node.children && !isOpen && setOpen(row, true);
    }
    const content = node
      ? [
          h("bdi", node.label),
          node.new && tag("new", "good"),
          node.obsolete && tag("obsolete"),
          node.children > 0 && h("span.size", number(node.children)),
        ]
      : h("span.muted", error ? `${error.message} Try again` : `Show more (${number(row.left)} left)`);
    const states = {
      "aria-level": path.length,
      "aria-selected": String(keyOf(path) === selected),
      "aria-expanded": node?.children > 0 && String(isOpen),
    };
    const drawn = h("li", { role: "treeitem", id: `row-${position}`, onclick, ...states }, h("span.toggle"), content);
    drawn.style.setProperty("--depth", path.length - 1);
    return drawn;
  }

  /** With `block`, the row in hand is scrolled to, as by scrollIntoView. */
  function draw(block) {
    rows = rowsOf(branches);
    fill(element, rows.map(item));
    element.setAttribute("aria-activedescendant", element.children[place()]?.id ?? "");
    if (block) element.children[place()]?.scrollIntoView({ block });
  }

  function show(loaded) {
    const before = selected;
    [branches, revealed, selected] = [loaded.branches, loaded.path, loaded.path ? keyOf(loaded.path) : ""];
    if (loaded.path) lastPaths.set(loaded.path.at(-1), loaded.path);
    draw(selected !== before && "center");
  }

  function right() {
    const row = rows[place()];
    if (row?.isOpen) choose(rows[place() + 1]);
    else if (row && (!row.node || row.node.children)) setOpen(row, true);
  }

  function left() {
    const row = rows[place()];
    if (row?.isOpen) setOpen(row, false);
    else if (row) choose(rows.find((other) => keyOf(other.path) === keyOf(row.path.slice(0, -1))));
  }

  const [down, up] = [() => choose(rows[place() + 1]), () => choose(rows[place() - 1])];
  element.addEventListener("keydown", (event) => event.key === "Enter" && right());
  return {
    element,
    show,
    branches: () => branches,
    keys: { j: down, k: up, arrowdown: down, arrowup: up, arrowright: right, arrowleft: left },
  };
}
