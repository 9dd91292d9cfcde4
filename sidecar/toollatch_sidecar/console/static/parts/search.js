// The filters that the searches for runs and for refusals share.

import { h } from "../lib/dom.js";
import { field, input, select } from "./forms.js";

/** @import { Params } from "../lib/route.js" */

/** @type {[string, string][]} */
const PERIODS = [
  ["", "Any time"],
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
];

/** @param {Params} params */
export function callFields({ tool, shown, hours }) {
  return [
    field("Tool", input("tool", { value: tool, placeholder: "Any" })),
    field("Shown value", input("shown", { value: shown, placeholder: "value or name=value" })),
    field("When", select("hours", PERIODS, hours)),
    shown &&
      h(
        "p",
        "hint muted",
        "A call is found by a value only if its tool has it under ",
        h("code", {}, "show"),
        ".",
      ),
  ];
}

/** @param {Params} params */
export function callFilter({ tool, shown, hours }) {
  const since = hours && new Date(Date.now() - Number(hours) * 3_600_000).toISOString();
  return { tool: tool?.trim(), shown: shown ? [shown] : [], since };
}
