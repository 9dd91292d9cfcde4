// What needs attention.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { counted, reasonName } from "../lib/words.js";
import { bar, card, empty, heading, itemBody, notice, when } from "../parts/blocks.js";
import { budget } from "../parts/budget.js";
import { conversationLink, shownArguments } from "../parts/calls.js";
import { icon } from "../parts/icons.js";
import { paged, searched } from "../parts/paging.js";
import { settleButton } from "../parts/settle.js";

/** @import { Place } from "../lib/route.js" */

const MOST_RULES = 6;

/** @param {Place} place */
export async function overview({ toolset }) {
  const list = h("ul", "items");
  const request = { toolset, filter: { outcome: "OUTCOME_UNKNOWN" }, pageSize: 10 };
  const [doubtful, summary, { mode }] = await Promise.all([
    paged(
      searched(request, (entry) => doubtfulRun(toolset, entry)),
      empty(
        "check",
        "Nothing is in doubt",
        "A run that times out, or never reports, shows up here.",
      ),
      list,
    ),
    call("OperatorService/Summarize", { toolset }),
    call("OperatorService/Explain", { toolset }),
  ]);
  const shadow = mode === "MODE_SHADOW";
  const scope = `${summary.complete ? "" : "the latest "}${counted(summary.conversations, "conversation")}`;
  const broke = summary.violations
    ? ` (${summary.violations.toLocaleString("en")} against a rule)`
    : "";
  const totals = `${counted(summary.runs, "run")}${broke} and ${counted(summary.refusals, "refusal")}`;
  const link = (/** @type {string} */ view) => h("a", { href: href(toolset, view) }, `All ${view}`);
  return [
    heading("Needs attention", `${totals} in ${scope}`),
    shadow && notice("doubt", "Shadow mode: calls that break a rule are noted, and not refused."),
    card("Runs in doubt", "Each counts as if it happened, until it is settled", doubtful),
    h(
      "div",
      "columns",
      card("Budgets near their limits", link("budgets"), budgets(toolset, summary)),
      card(
        shadow ? "Rules that would refuse most" : "Rules that refuse most",
        link("refusals"),
        tallies(toolset, summary),
      ),
    ),
  ];
}

/**
 * @param {string} toolset
 * @param {Entry} entry
 */
function doubtfulRun(toolset, entry) {
  const { run, conversation, time } = entry;
  return h(
    "li",
    {},
    h("span", "mark doubt", icon("doubt")),
    itemBody(
      [h("strong", "id", run?.tool), shownArguments(run?.shown ?? [])],
      h(
        "p",
        "muted",
        conversationLink(toolset, conversation),
        " · started ",
        when(time),
        run?.approver && ` · approved by ${run.approver}`,
      ),
    ),
    settleButton(toolset, entry),
  );
}

/**
 * @param {string} toolset
 * @param {Summary} summary
 */
function budgets(toolset, summary) {
  const items = summary.budgets.map((use) => budget(toolset, use));
  if (items.length) return h("ul", "items", items);
  const explanation =
    "A count that conversations share shows up here once three quarters are used.";
  return empty("check", "None is near its limit", explanation);
}

/**
 * @param {string} toolset
 * @param {Summary} summary
 */
function tallies(toolset, { rules }) {
  if (!rules.length) return empty("check", "Nothing was refused", "Every call kept to the rules.");
  const most = Math.max(...rules.map((rule) => rule.refusals + rule.violations));
  const items = rules
    .slice(0, MOST_RULES)
    .map(({ rule, reason, refusals, violations, message }) => {
      const link = {
        class: "id",
        href: href(toolset, "refusals", { rule, reason }),
        title: message,
      };
      const figures = [
        refusals > 0 && h("strong", {}, refusals.toLocaleString("en")),
        violations > 0 &&
          `${refusals ? ", and " : ""}${violations.toLocaleString("en")} let through`,
      ];
      return h(
        "li",
        {},
        itemBody(
          [
            h("a", link, rule || reasonName(reason)),
            rule && h("span", "muted small", reasonName(reason)),
            h("span", "figures", figures),
          ],
          bar((refusals + violations) / most, "accent"),
        ),
      );
    });
  return h("ol", "items tight", items);
}
