// An arc diagram of how tools depend on one another, which a CSS grid lays out. The tools stand in
// the last column. An arrow leaves one, follows a lane at the side, and enters the one it affects.

import { h } from "../lib/dom.js";
import { counted } from "../lib/words.js";
import { empty } from "./blocks.js";

const MOST_ARROWS = 150;

/** @type {Record<string, string>} the tone of each key's arrows */
const TONES = { prerequisites: "accent", blockedBy: "bad", covers: "plain" };
const LEGEND = {
  accent: "must succeed first",
  bad: "blocks",
  doubt: "undoes, allows again or makes required",
  plain: "covers",
};

/**
 * @param {(tool: string) => HTMLElement} link
 * @param {Rules} rules
 * @param {Tool | undefined} focus if given, only what bears on this tool is drawn
 */
export function diagram(link, rules, focus) {
  const arrows = arrowsOf(rules, focus).map((one) => ({ ...one, tone: TONES[one.key] ?? "doubt" }));
  if (!arrows.length) return empty("Nothing to draw", "No rule ties one tool to another.");
  if (arrows.length > MOST_ARROWS) {
    return empty("Too much for one picture", "Choose a tool to see what bears on it.");
  }
  const names = new Set(arrows.flatMap(({ source, target }) => [source, target]));
  const tools = rules.tools.filter(({ name }) => names.has(name));
  // A tool's arrows of one tone leave it together, in a lane of their own.
  const lanesOf = tools.map(({ name }) => {
    const leaving = arrows.filter(({ source }) => source === name);
    return [...Map.groupBy(leaving, ({ tone }) => tone).values()];
  });
  // A tool has a row for each arrow that enters it, one for each lane, and one to end its box.
  const rowsOf = tools.map((tool, n) => {
    const entering = arrows.filter(({ target }) => target === tool.name);
    return [...entering, ...(lanesOf[n] ?? []), tool];
  });
  const [lanes, rows] = [lanesOf.flat(), rowsOf.flat()];

  const lines = lanes.flatMap((lane, column) =>
    lane.flatMap((arrow) => {
      const [tail, head] = [rows.indexOf(lane) + 1, rows.indexOf(arrow) + 1];
      // Each line runs along the bottom of its row. A grid takes a span's ends in either order.
      const arc = `grid-area: ${tail + 1} / ${column + 1} / ${head + 1} / -2`;
      return [
        h("span", { class: `arrow ${arrow.tone}`, style: arc }),
        h("span", { class: `head ${arrow.tone}`, style: `grid-row: ${head}` }, arrow.words),
      ];
    }),
  );
  const nodes = tools.map((tool, n) => {
    const kind = tool.group ? "group" : tool.event ? "event" : "tool";
    const style = `grid-row: span ${rowsOf[n]?.length}`;
    const node = { class: `node ${kind}`, style, "aria-current": tool === focus && "true" };
    return h("div", { ...node, title: kind }, link(tool.name));
  });
  const legend = Object.entries(LEGEND)
    .filter(([tone]) => arrows.some((arrow) => arrow.tone === tone))
    .map(([tone, text]) => h("span", "line", h("span", `arrow ${tone}`), text));
  return h(
    "figure",
    {},
    h("div", { class: "drawing padded", style: `--lanes: ${lanes.length}` }, lines, nodes),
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
 */
function arrowsOf({ tools, relations }, focus) {
  const near = new Set(focus && [focus.name, ...focus.groups]);
  const ties = relations.filter((one) => !focus || near.has(one.source) || near.has(one.target));
  const drawn = new Set([focus?.name, ...ties.flatMap(({ source, target }) => [source, target])]);
  const covers = tools
    .flatMap(({ name, groups }) => groups.map((group) => ({ source: group, target: name })))
    .filter(({ source, target }) => drawn.has(source) && drawn.has(target))
    .filter(({ source, target }) => !focus || source === focus.name || target === focus.name);
  return [...ties, ...covers.map((one) => ({ ...one, key: "covers", words: "" }))];
}
