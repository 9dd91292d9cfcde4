import { h } from "../lib/dom.js";
import { empty, heading, row, table, when } from "../parts/blocks.js";
import {
  conversationLink,
  OUTCOMES,
  outcomeBadge,
  runBadges,
  shownArguments,
} from "../parts/calls.js";
import { field, filters, select } from "../parts/forms.js";
import { paged, searched } from "../parts/paging.js";
import { callFields, callFilter } from "../parts/search.js";
import { settleButton } from "../parts/settle.js";

/** @import { Place } from "../lib/route.js" */

/** @type {[string, string][]} */
const CHOICES = Object.values(OUTCOMES).map(({ name }) => [name.toLowerCase(), name]);

/** @param {Place} place */
export async function runs(place) {
  const { toolset, params } = place;
  const { outcome } = params;
  const filter = {
    ...callFilter(params),
    ...(outcome === "pending"
      ? { pending: true }
      : outcome && { outcome: `OUTCOME_${outcome.toUpperCase()}` }),
    selection: "SELECTION_RUNS",
  };
  const body = h("tbody");
  const list = await paged(
    toolset,
    searched({ filter }, runRow),
    empty("search", "No runs found", "Try fewer filters, or a longer time."),
    body,
    table(["Tool", "Outcome", "Conversation", "Approved", "Started"], body),
  );
  const open = outcome === "unknown" || outcome === "pending";
  return [
    heading("Runs", `By conversation, each toolset's ${open ? "longest waiting" : "latest"} first`),
    filters(
      place,
      field("Outcome", select("outcome", [["", "Any"], ...CHOICES], outcome)),
      ...callFields(params),
    ),
    h("div", open ? "card" : "card latest-first", list),
  ];
}

/**
 * @param {string} toolset
 * @param {Entry} entry
 */
function runRow(toolset, entry) {
  const { run } = entry;
  return row({
    Tool: h(
      "div",
      "line",
      h("strong", "id", run?.tool),
      shownArguments(run?.shown ?? []),
      run && runBadges(run),
    ),
    Outcome: h("span", "line", run && outcomeBadge(run), settleButton(toolset, entry)),
    Conversation: conversationLink(toolset, entry.conversation),
    Approved: run?.approved && (run.approver || "Yes"),
    Started: when(entry.time),
  });
}
