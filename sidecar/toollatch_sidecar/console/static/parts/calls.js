// The pieces in which a run or a refusal is shown.

import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { reasonName } from "../lib/words.js";
import { badge } from "./blocks.js";

/** @import { Tone } from "./blocks.js" */
/** @import { IconName } from "./icons.js" */

/** @type {Record<Outcome, { name: string, tone: Tone, icon: IconName }>} */
export const OUTCOMES = {
  OUTCOME_UNKNOWN: { name: "Unknown", tone: "doubt", icon: "doubt" },
  OUTCOME_UNSPECIFIED: { name: "Pending", tone: "accent", icon: "clock" },
  OUTCOME_SUCCEEDED: { name: "Succeeded", tone: "good", icon: "check" },
  OUTCOME_FAILED: { name: "Failed", tone: "plain", icon: "cross" },
};

/** @param {Run} run */
export function outcomeBadge({ outcome }) {
  return badge(OUTCOMES[outcome].name, OUTCOMES[outcome].tone);
}

/** @param {Shown[]} shown */
export function shownArguments(shown) {
  const pairs = shown.map(({ name, value }) => {
    // Only a string is parsed: a long number would be rounded.
    const text = value.startsWith('"') ? JSON.parse(value) || value : value;
    return h("div", {}, h("dt", {}, name), h("dd", {}, text));
  });
  return pairs.length > 0 && h("dl", "shown", pairs);
}

/**
 * @param {string} toolset
 * @param {string} id
 */
export function conversationLink(toolset, id) {
  return h("a", { class: "id", href: href(toolset, "conversation", { id }) }, id);
}

/**
 * Which rule a call broke, and what the model was told.
 * @param {string} toolset
 * @param {Broken} broken
 */
export function why(toolset, { reason, rule, message, cause }) {
  const tool = rule.slice(0, rule.lastIndexOf("."));
  const link = rule && h("a", { class: "id", href: href(toolset, "rules", { tool }) }, rule);
  return h(
    "div",
    "why",
    h("p", "line", h("strong", {}, reasonName(reason)), link),
    h("p", "muted", message),
    cause && h("p", "muted", h("code", {}, cause)),
  );
}
