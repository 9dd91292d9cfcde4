// How tools depend on one another: a box for each, and an arrow into it from each that affects it.

import { h } from "../lib/dom.js";
import { empty, list } from "./blocks.js";

/** @type {Record<string, Tone>} */
const TONES = { prerequisites: "accent", blockedBy: "bad" };

/**
 * @param {(tool: string) => HTMLElement} link
 * @param {Rules} rules
 * @param {Tool | undefined} focus if given, only what bears on this tool is drawn
 */
export function diagram(link, { tools, relations }, focus) {
  const near = new Set(focus && [focus.name, ...focus.groups]);
  const ties = relations.filter((one) => !focus || near.has(one.source) || near.has(one.target));
  if (!ties.length) return empty("Nothing to draw", "No rule ties one tool to another.");

  /** @param {Relation} relation */
  function arrow({ source, key, words }) {
    const label = key === "prerequisites" ? `succeeds first${words && `, ${words}`}` : words;
    const line = h("span", `arrow small ${TONES[key] ?? "doubt"}`, label);
    return h("div", "tie", h("div", "node", link(source)), line);
  }
  const rows = [...Map.groupBy(ties, ({ target }) => target)].map(([target, entering]) => {
    const members = tools.filter(({ groups }) => groups.includes(target)).map(({ name }) => name);
    const box = h("div", "node rows", link(target), list("chips", members.map(link)));
    return h("div", "drawing padded", h("div", "rows", entering.map(arrow)), box);
  });
  const caption = "A group lists what it covers. Tools that no rule ties to another are left out.";
  return h("figure", {}, rows, h("figcaption", "muted small padded", caption));
}
