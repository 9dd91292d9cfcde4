// One count of a limit: how full it is, and a way to free it.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { amount, exactly, freed } from "../lib/words.js";
import { badge, itemBody, notice } from "./blocks.js";
import { conversationLink, shownArguments, signature } from "./calls.js";
import { confirmChange } from "./confirm.js";

/**
 * @param {string} toolset
 * @param {CountUse} use
 * @param {CountKey} count
 * @param {Shown[]} typed the values by which it was looked up
 */
export function budget(toolset, use, count = { limit: use.limit, id: use.id }, typed = []) {
  const share = Number(use.used) / Number.parseFloat(use.knownMax); // NaN where that is not known
  const meter = { value: share, optimum: 0, low: 0.75, high: 0.999, "aria-label": "Used" };
  const { lastFree } = use;
  const { conversation } = count;
  const about = () => [
    shownArguments(typed) || whose(toolset, use),
    conversation && h("p", "muted", "In ", conversationLink({ toolset, conversation })),
    lastFree?.free &&
      signature(`${freed(lastFree.free)} on ${exactly(lastFree.time)}`, lastFree.free),
  ];
  const body = () => [
    h("div", "notice plain", itemBody([h("strong", "id", use.limit), figures(use)], about())),
    h("p", "muted", "The count goes back to zero, so agents may use the whole limit again."),
  ];
  const seen = { seen: use.used, notFreedSince: lastFree?.time ?? new Date(0) };
  const onclick = () =>
    confirmChange("Free count", body(), async (values) => {
      const reply = await call("OperatorService/Free", { toolset, count, ...seen, ...values });
      return [`Freed ${amount(reply.freed.used)} of ${use.limit}.`];
    });
  return h(
    "li",
    { "data-count": use.id, "data-rank": use.damage ? Number.MAX_VALUE : use.used },
    itemBody(
      [
        h("strong", "id", use.limit),
        share >= 1 && badge("Used up", "bad"),
        !use.damage && figures(use),
      ],
      use.damage ? notice("bad", use.damage) : share >= 0 && h("meter", meter),
      about(),
    ),
    (use.used !== "0" || use.damage) &&
      h("button", { "aria-label": `Free this count of ${use.limit}`, onclick }, "Free"),
  );
}

/** @param {CountUse} use */
function figures({ used, max, knownMax }) {
  const unknown = max ? " used; the limit varies by call" : " used";
  const rest = knownMax ? ` of ${amount(knownMax)}` : unknown;
  return h("span", "figures far", h("strong", {}, amount(used)), rest);
}

/**
 * @param {string} toolset
 * @param {CountUse} use
 */
function whose(toolset, { id, example }) {
  if (!example?.run) return h("p", "muted small", "Count ", h("code", {}, id));
  const link = conversationLink({ toolset, ...example });
  return h("div", "line muted", h("span", {}, "Used in ", link), shownArguments(example.run.shown));
}
