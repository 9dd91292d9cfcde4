// Lays a directed graph out in rows, from the top down, by Sugiyama's method.

/** @typedef {{ width: number, row: number, x: number, above: Box[], below: Box[] }} Box */
/** @typedef {{ from: Box, to: Box, labelWidth: number }} Edge */

const GAP = 28;
const SWEEPS = 5;

/**
 * @param {number} width
 * @returns {Box}
 */
export function box(width, row = 0) {
  return { width, row, x: 0, above: [], below: [] };
}

/**
 * Gives each node an even row and the x of its middle. An edge gets a box in each row that it
 * crosses, the first of which has room for its label.
 * @param {Box[]} nodes
 * @param {Edge[]} edges none from a node to itself; where they form a cycle, later ones run upward
 * @returns {{ routes: Box[][], width: number, rows: number }} each route from its top down
 */
export function layOut(nodes, edges) {
  const downward = withoutCycles(edges);
  for (const _ of nodes) {
    for (const { from, to } of downward) to.row = Math.max(to.row, from.row + 2);
  }
  const routes = downward.map(route);
  const boxes = [...new Set([...nodes, ...routes.flat()])];
  const count = Math.max(...nodes.map((node) => node.row)) + 1;
  const rows = Array.from({ length: count }, (_, row) => boxes.filter((one) => one.row === row));
  for (const row of rows) arrange(row, () => []);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of rows.toReversed()) arrange(row, (one) => one.below);
    for (const row of rows) arrange(row, (one) => one.above);
  }
  const left = Math.min(...boxes.map((one) => one.x - one.width / 2));
  for (const one of boxes) one.x -= left;
  return { routes, width: Math.max(...boxes.map((one) => one.x + one.width / 2)), rows: count };
}

/** @param {Edge[]} edges */
function withoutCycles(edges) {
  /** @type {Edge[]} */
  const kept = [];
  for (const edge of edges) {
    const reached = new Set([edge.to]);
    for (const one of reached) {
      for (const { from, to } of kept) if (from === one) reached.add(to);
    }
    kept.push(reached.has(edge.from) ? { ...edge, from: edge.to, to: edge.from } : edge);
  }
  return kept;
}

/** @param {Edge} edge */
function route({ from, to, labelWidth }) {
  const boxes = [from];
  for (let last = from; last !== to; ) {
    const next = last.row + 1 === to.row ? to : box(last === from ? labelWidth : 0, last.row + 1);
    last.below.push(next);
    next.above.push(last);
    boxes.push(next);
    last = next;
  }
  return boxes;
}

/**
 * Moves each box as near to the middle of its neighbours as the others in its row allow.
 * @param {Box[]} row
 * @param {(one: Box) => Box[]} neighbours
 */
function arrange(row, neighbours) {
  for (const one of row) {
    const near = neighbours(one);
    if (near.length) one.x = near.reduce((sum, other) => sum + other.x, 0) / near.length;
  }
  row.sort((one, other) => one.x - other.x);
  let free = Number.NEGATIVE_INFINITY;
  let pushed = 0;
  for (const one of row) {
    const x = Math.max(one.x, free + one.width / 2);
    pushed += x - one.x;
    one.x = x;
    free = x + one.width / 2 + GAP;
  }
  for (const one of row) one.x -= pushed / row.length;
}
