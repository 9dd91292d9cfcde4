// One count of a limit: how full it is, and a way to free it.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { amount, duration } from "../lib/words.js";
import { badge, bar, itemBody, notice } from "./blocks.js";
import { conversationLink, shownArguments } from "./calls.js";
import { confirmChange } from "./confirm.js";

/**
 * @param {string} toolset
 * @param {CountUse} use
 * @param {object} count its CountKey
 */
export function budget(toolset, use, count = { limit: use.limit, id: use.id }) {
  const share = Number(use.used) / Number(use.max); // NaN where max is an expression
  const tone = share >= 1 ? "bad" : share >= 0.75 ? "doubt" : "accent";
  const body = () => [
    h("div", "subject", h("strong", "id", use.limit), figures(use), whose(toolset, use)),
    h("p", "muted", "The count goes back to zero, so agents may use the whole limit again."),
  ];
  const onclick = () =>
    confirmChange("Free count", body(), async (values) => {
      const { freed } = await call("OperatorService/Free", { toolset, count, ...values });
      return `Freed ${amount(freed.used)} of ${use.limit}.`;
    });
  return h(
    "li",
    {},
    itemBody(
      [
        h("strong", "id", use.limit),
        share >= 1 && badge("Used up", "bad"),
        !use.damage && figures(use),
      ],
      use.damage ? notice("bad", use.damage) : share >= 0 && bar(share, tone),
      whose(toolset, use),
    ),
    (use.used !== "0" || use.damage) &&
      h("button", { "aria-label": `Free this count of ${use.limit}`, onclick }, "Free"),
  );
}

/** @param {NamedLimit} named */
export function limitInWords({ limit }) {
  return [
    `At most ${amount(limit.max)}`,
    limit.sum && `of ${limit.sum}`,
    limit.counts === "COUNTS_RUNNING" && "at a time",
    limit.counts === "COUNTS_ATTEMPTS" && "(failures too)",
    limit.per.length > 0 && `for each ${limit.per.join(" and ")}`,
    limit.window && `in ${duration(limit.window)}`,
    limit.scope === "SCOPE_TOOLSET" ? "across conversations" : "in a conversation",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {CountUse} use */
function figures({ used, max }) {
  return h("span", "figures", h("strong", {}, amount(used)), ` of ${amount(max)}`);
}

/**
 * @param {string} toolset
 * @param {CountUse} use
 */
function whose(toolset, { id, example }) {
  if (!example?.run) return h("p", "muted small", "Count ", h("code", {}, id));
  const link = conversationLink(toolset, example.conversation);
  return h("div", "line muted", h("span", {}, "Used in ", link), shownArguments(example.run.shown));
}
