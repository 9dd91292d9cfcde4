// What needs attention: pauses, approvals, runs in doubt, full budgets, and the rules that refuse.

import { call, covered } from "../lib/api.js";
import { h, live } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { amount, REASONS } from "../lib/words.js";
import { inbox } from "../parts/approvals.js";
import { card, empty, heading, itemBody, list, notice } from "../parts/blocks.js";
import { budget } from "../parts/budget.js";
import { toolsetLabel } from "../parts/calls.js";
import { entryItems } from "../parts/entries.js";
import { paged } from "../parts/paging.js";
import { askToPause, pausedCard } from "../parts/pauses.js";

/** @typedef {Summary & { toolset: string }} Summarized */

const MOST_RULES = 6;
const PARTIAL = "Budgets and rules go by the latest conversations only.";

/** @param {Place} place */
export async function overview({ toolset }) {
  const narrowed = toolset && `Budgets and rules in ${toolset}, and the rest in every toolset`;
  const pause = h("button", { onclick: () => askToPause(toolset) }, "Pause");
  const paused = live(async () => [await pausedCard("")]);
  const cards = await Promise.all([paused, inbox(), doubts(), live(() => summaries(toolset))]);
  return [heading("Needs attention", narrowed || "In every toolset", pause), ...cards];
}

/** It covers every toolset, even when one is chosen. */
async function doubts() {
  const request = { filter: { outcome: "OUTCOME_UNKNOWN" }, pageSize: 10 };
  const nothing = empty("Nothing is in doubt", "A run with no known outcome shows up here.");
  const runs = await paged("", "OperatorService/Search", request, nothing, entryItems);
  return card("Runs in doubt", "Each may have happened: find out, and settle it", runs);
}

/** @param {string} chosen */
async function summaries(chosen) {
  const all = await Promise.all(
    covered(chosen).map(async (toolset) => {
      const { mode } = await call("OperatorService/Explain", { toolset });
      return { toolset, mode, ...(await call("OperatorService/Summarize", { toolset })) };
    }),
  );
  const shadowed = all.filter(({ mode }) => mode === "MODE_SHADOW").map(({ toolset }) => toolset);
  const verb = shadowed.length === all.length ? "would refuse" : "refuse";
  const link = (/** @type {string} */ view) => h("a", { href: href(chosen, view) }, `All ${view}`);
  return [
    shadowed.length > 0 &&
      notice(
        "doubt",
        `Shadow mode in ${shadowed.join(", ")}: calls that break a rule are noted, and not refused.`,
      ),
    h(
      "div",
      "columns",
      card("Budgets near their limits", link("budgets"), budgets(all)),
      card(`Rules that ${verb} most`, link("refusals"), tallies(all)),
    ),
    !all.every(({ complete }) => complete) && h("p", "muted small", PARTIAL),
  ];
}

/** @param {Summarized[]} all */
function budgets(all) {
  const items = all.flatMap(({ toolset, budgets }) => budgets.map((use) => budget(toolset, use)));
  if (items.length) return h("ul", "items", items);
  const explanation =
    "A count that conversations share shows up here at three quarters of a known max.";
  return empty("None found", explanation);
}

/** @param {Summarized[]} all */
function tallies(all) {
  const rules = all.flatMap(({ toolset, rules }) => rules.map((rule) => ({ toolset, ...rule })));
  if (!rules.length) return empty("None found", "No call that was read broke a rule.");
  const total = (/** @type {RuleTally} */ tally) => tally.refusals + tally.violations;
  const first = rules.sort((one, other) => total(other) - total(one)).slice(0, MOST_RULES);
  return list("items", first.map(tallyItem));
}

/** @param {RuleTally & { toolset: string }} tally */
function tallyItem({ toolset, rule, reason, refusals, violations, message }) {
  const address = href(toolset, "refusals", { rule, reason });
  const figures = [
    refusals > 0 && h("strong", {}, amount(refusals)),
    violations > 0 && `${refusals ? ", and " : ""}${amount(violations)} let through`,
  ];
  const link = h("a", { class: "id", href: address }, rule || REASONS[reason]);
  const line = [link, toolsetLabel(toolset), h("span", "figures far", figures)];
  return itemBody(line, h("p", "muted small", message));
}
