// The pieces in which a run or a refusal is shown.

import { toolsets } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { amount, counted, REASONS } from "../lib/words.js";
import { badge } from "./blocks.js";

/**
 * The badges that every list shows on a run.
 * @param {Run} run
 */
export function runBadges(run) {
  const reset = [...(run.reset ? [run.tool] : []), ...run.resetGroups];
  return [
    run.copied && badge("A fork's copy"),
    run.conflict && badge("Conflict: the agent has since reported success", "bad"),
    run.unknownGroups.length > 0 && badge(`Unknown as ${run.unknownGroups.join(", ")}`, "doubt"),
    reset.length > 0 &&
      badge(reset.length > run.groups.length ? "Reset" : `Reset as ${reset.join(", ")}`),
    run.violation && badge(run.admitted ? "Would have been refused" : "Broke a rule", "bad"),
  ];
}

/** @param {Shown[]} shown */
export function shownArguments(shown) {
  const pairs = shown.map(({ name, value }) => {
    // A long number would be rounded, and only quotes show a space at the end of a string.
    const text = /^"[^ "](.*[^ ])?"$/s.test(value) ? JSON.parse(value) : value;
    return h("div", {}, h("dt", {}, name), h("dd", {}, text));
  });
  return pairs.length > 0 && h("dl", "chips", pairs);
}

/** @param {Where} where */
export function conversationLink({ toolset, conversation: id }) {
  const link = h("a", { class: "id", href: href(toolset, "conversation", { id }) }, id);
  return h("span", {}, link, toolsetLabel(toolset));
}

/** @param {string} toolset */
export function toolsetLabel(toolset) {
  return toolsets.length > 1 && h("span", "muted small", ` in ${toolset}`);
}

/**
 * Which rule a call broke, and what the model was told.
 * @param {Where} where
 * @param {Broken & Partial<Refusal>} broken
 */
export function why({ toolset, conversation }, broken) {
  const { reason, rule, message, cause, excess, approval, approver, unrecorded = 0 } = broken;
  const tool = rule.slice(0, rule.lastIndexOf("."));
  const link =
    rule && h("a", { class: "id", href: href(toolset, "rules", { tool, conversation }) }, rule);
  const budget = href(toolset, "budgets", { limit: rule, count: excess?.count, conversation });
  return h(
    "div",
    "why rows",
    h("p", "line", h("strong", {}, REASONS[reason]), link),
    h("p", "muted", message),
    cause && h("p", "muted", h("code", {}, cause)),
    excess && h("p", {}, figures(excess), h("a", { href: budget }, "See the count")),
    approval && signature("Declined", { by: approver, note: `Approval ${approval}` }),
    unrecorded > 0 &&
      h("p", {}, badge(`Not kept: ${counted(unrecorded, "more refusal")} after this one`, "doubt")),
  );
}

/** @param {Excess} excess */
function figures({ amount: wanted, used, max }) {
  return `It wanted ${amount(wanted)}, with ${amount(used)}${max && ` of ${amount(max)}`} used. `;
}

/**
 * @param {string} act
 * @param {{ by?: string | undefined, note?: string }} signed
 */
export function signature(act, { by, note }) {
  const line = h("p", "muted", act, by && [" by ", h("strong", {}, by)]);
  return h("div", "rows", line, note && h("blockquote", {}, note));
}
