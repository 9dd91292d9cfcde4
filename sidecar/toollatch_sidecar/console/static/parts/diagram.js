// Draws how tools depend on one another. An arrow runs from a tool to the one that it affects.

import { h, svg } from "../lib/dom.js";
import { box, layOut } from "../lib/layers.js";
import { counted } from "../lib/words.js";
import { empty } from "./blocks.js";
import { icon } from "./icons.js";

/** @import { Box } from "../lib/layers.js" */

const MOST_ARROWS = 150;
const MOST_CHARACTERS = 40;
const CHARACTER = 7.3; // pixels, of 12px monospaced type
const HEIGHT = 34;
const ROW = 50;
const MARGIN = 6;
const SMALLEST = 0.7; // of its size, below which it scrolls instead of shrinking

/** @type {Record<string, string>} the tone of each key's arrows */
const STYLES = { prerequisites: "accent", blockedBy: "bad", covers: "plain" };
const LEGEND = {
  accent: "must succeed first",
  bad: "blocks",
  doubt: "undoes, allows again or makes required",
  plain: "covers",
};

/**
 * @param {(tool: string) => string} address
 * @param {Rules} rules
 * @param {Tool | undefined} focus if given, only what bears on this tool is drawn
 */
export function diagram(address, rules, focus) {
  const arrows = arrowsOf(rules, focus);
  if (!arrows.length) return empty("rules", "Nothing to draw", "No rule ties one tool to another.");
  if (arrows.length > MOST_ARROWS) {
    return empty("rules", "Too much for one picture", "Choose a tool to see what bears on it.");
  }
  const names = new Set(arrows.flatMap(({ source, target }) => [source, target]));
  const nodes = rules.tools
    .filter((tool) => names.has(tool.name))
    .map((tool) => ({ tool, ...box(widthOf(tool.name) + 26) }));
  const named = (/** @type {string} */ name) =>
    nodes.find(({ tool }) => tool.name === name) ?? box(0);
  const edges = arrows.map((arrow) => ({
    arrow,
    from: named(arrow.source),
    to: named(arrow.target),
    labelWidth: widthOf(arrow.words) + 8,
  }));
  const { routes, width, rows } = layOut(nodes, edges);
  const size = { width: width + 2 * MARGIN, height: (rows - 1) * ROW + HEIGHT + 2 * MARGIN };
  const labels = edges.map(({ arrow: { words } }, n) => {
    const place = routes[n]?.[1];
    return words && place && svg("g", "label", textBox(place, words, 18, 9));
  });
  const drawing = svg(
    "svg",
    { ...size, viewBox: `${-MARGIN} ${-MARGIN - HEIGHT / 2} ${size.width} ${size.height}` },
    edges.map(({ arrow, from }, n) => drawnArrow(arrow, routes[n] ?? [], routes[n]?.[0] !== from)),
    labels,
    nodes.map((node) => drawnNode(address(node.tool.name), node, node.tool === focus)),
  );
  drawing.style.minWidth = `${size.width * SMALLEST}px`;
  const used = Object.entries(LEGEND).filter(([style]) => arrows.some((a) => styleOf(a) === style));
  const legend = used.map(([style, text]) =>
    h("span", {}, icon("line", `arrow ${style}`), ` ${text}`),
  );
  const scrolled = {
    class: "drawing padded",
    tabindex: 0,
    role: "group",
    "aria-label": "The diagram",
  };
  return h(
    "figure",
    {},
    h("div", scrolled, drawing),
    h("figcaption", "muted small padded rows", h("p", "line", legend), leftOut(rules, names)),
  );
}

/**
 * @param {Rules} rules
 * @param {Set<string>} drawn
 */
function leftOut({ tools }, drawn) {
  const rest = tools.filter(({ name }) => !drawn.has(name));
  const groups = rest.filter(({ group }) => group).length;
  const all = `Left out: ${counted(rest.length - groups, "tool")} and ${counted(groups, "group")}, which may have rules of their own.`;
  const members = [...drawn].map((group) => {
    const names = rest.filter((tool) => tool.groups.includes(group)).map(({ name }) => name);
    return (
      names.length > 0 && h("p", {}, h("strong", {}, group), ` also covers ${names.join(", ")}.`)
    );
  });
  return rest.length > 0 && [h("p", {}, all), ...members];
}

/**
 * @param {Rules} rules
 * @param {Tool | undefined} focus
 * @returns {Relation[]} prerequisites first, so that they are the ones that run downward
 */
function arrowsOf({ tools, relations }, focus) {
  const near = new Set(focus && [focus.name, ...focus.groups]);
  const ties = merged(
    relations.filter(({ source, target }) => !focus || near.has(source) || near.has(target)),
  );
  const drawn = new Set([focus?.name, ...ties.flatMap(({ source, target }) => [source, target])]);
  const covers = tools.flatMap(({ name, groups }) =>
    groups
      .filter(
        (group) =>
          drawn.has(name) && drawn.has(group) && (!focus || [name, group].includes(focus.name)),
      )
      .map((group) => ({ source: group, target: name, key: "covers", words: "" })),
  );
  const opens = (/** @type {Relation} */ { key }) => Number(key === "prerequisites");
  return [...ties, ...covers].sort((one, other) => opens(other) - opens(one));
}

/**
 * One arrow for all of a style that join the same two tools.
 * @param {Relation[]} relations
 */
function merged(relations) {
  /** @type {Map<string, Relation>} */
  const arrows = new Map();
  for (const one of relations.filter(({ source, target }) => source !== target)) {
    const key = JSON.stringify([one.source, one.target, styleOf(one)]);
    const words = [arrows.get(key)?.words, one.words].filter(Boolean).join("; ");
    arrows.set(key, { ...one, words });
  }
  return [...arrows.values()];
}

/**
 * @param {Relation} arrow
 * @param {Box[]} route from the top down
 * @param {boolean} upward
 */
function drawnArrow(arrow, route, upward) {
  const points = route.map((one, n) => {
    const side = n === 0 ? 1 : n === route.length - 1 ? -1 : 0;
    // Arrows at one node leave it apart, each leaning toward where it goes.
    const lean = side && ((route[n + side]?.x ?? one.x) - one.x) / 3;
    const reach = one.width / 2 - 14;
    const x = one.x + (side && Math.max(-reach, Math.min(reach, lean)));
    return { x, y: one.row * ROW + side * (HEIGHT / 2 + 1) };
  });
  if (upward) points.reverse();
  const back = upward ? 7 : -7;
  const tip = points.pop() ?? { x: 0, y: 0 };
  points.push({ x: tip.x, y: tip.y + back });
  const line = points.map(({ x, y }, n) => {
    const last = points[n - 1];
    return last
      ? `C${last.x} ${(last.y + y) / 2} ${x} ${(last.y + y) / 2} ${x} ${y}`
      : `M${x} ${y}`;
  });
  return svg(
    "g",
    `arrow ${styleOf(arrow)}`,
    svg("path", { d: line.join("") }),
    svg("path", { class: "tip", d: `M${tip.x} ${tip.y}l4 ${back}h-8z` }),
  );
}

/**
 * @param {string} href
 * @param {Box & { tool: Tool }} node
 * @param {boolean} chosen
 */
function drawnNode(href, node, chosen) {
  const { name, group, event, rules } = node.tool;
  const kind = group ? "group" : event ? "event" : "tool";
  const link = { class: `node ${kind}`, href, "aria-current": chosen && "true" };
  const tooltip = svg("title", {}, [`${name} (${kind})`, ...rules].join("\n"));
  return svg("a", link, tooltip, textBox(node, name, HEIGHT, event ? HEIGHT / 2 : 7));
}

/**
 * @param {Box} place
 * @param {string} text
 * @param {number} height
 * @param {number} rx the radius of its corners
 */
function textBox({ x, row, width }, text, height, rx) {
  const y = row * ROW;
  const frame = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx });
  return [frame, svg("text", { x, y }, clipped(text))];
}

/** @param {Relation} arrow */
function styleOf({ key }) {
  return STYLES[key] ?? "doubt";
}

/** @param {string} text */
function clipped(text) {
  const characters = [...text];
  if (characters.length <= MOST_CHARACTERS) return text;
  return `${characters.slice(0, MOST_CHARACTERS - 1).join("")}…`;
}

/** @param {string} text */
function widthOf(text) {
  const cells = [...clipped(text)].reduce((sum, one) => sum + (one > "\u2e7f" ? 2 : 1), 0);
  return cells * CHARACTER;
}
