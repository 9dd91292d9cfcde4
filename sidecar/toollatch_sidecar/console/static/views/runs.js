import { h } from "../lib/dom.js";
import { empty, heading, row, table, when } from "../parts/blocks.js";
import { conversationLink, OUTCOMES, outcomeBadge, runTitle } from "../parts/calls.js";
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
  const nothing = empty("search", "No runs found", "Try fewer filters, or a longer time.");
  const rows = table(["Tool", "Outcome", "Conversation", "Approved", "Started"]);
  const list = await paged(toolset, searched({ filter }, runRow), nothing, rows);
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

/** @param {Found} entry */
function runRow(entry) {
  const { run, toolset } = entry;
  return row({
    Tool: h("div", "line", runTitle(run)),
    Outcome: h("span", "line", run && outcomeBadge(run), settleButton(entry)),
    Conversation: conversationLink(toolset, entry.conversation),
    Approved: run?.approved && (run.approver || "Yes"),
    Started: when(entry.time),
  });
}
