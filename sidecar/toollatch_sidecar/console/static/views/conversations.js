import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { intendedId } from "../lib/toolsets.js";
import { badge, empty, heading, row, table, when } from "../parts/blocks.js";
import { conversationLink } from "../parts/calls.js";
import { field, filters, input } from "../parts/forms.js";
import { paged } from "../parts/paging.js";

/** @import { Place } from "../lib/route.js" */
/** @import { Pages } from "../parts/paging.js" */

/** @param {Place} place */
export async function conversations(place) {
  const { prefix: typed = "" } = place.params;
  /** @type {Pages} */
  const pages = async (toolset, pageToken) => {
    const prefix = await intendedId(toolset, typed);
    const page = await call("OperatorService/ListConversations", { toolset, prefix, pageToken });
    return { ...page, items: page.conversations.map((one) => conversationRow(toolset, one)) };
  };
  const nothing = typed
    ? empty(
        "search",
        "No id starts like that",
        "Capitals matter. A deleted one needs its whole id.",
      )
    : empty("conversations", "No conversations yet", "One appears with an agent's first call.");
  const whole = table(["Conversation", "Runs", "Refusals", "Last written"]);
  return [
    heading("Conversations", typed ? "In the order of their ids" : "Each toolset's latest first"),
    filters(place, field("Start of an id", input("prefix", { type: "search", value: typed }))),
    h("div", "card latest-first", await paged(place.toolset, pages, nothing, whole)),
  ];
}

/**
 * @param {string} toolset
 * @param {ConversationSummary} one
 */
function conversationRow(toolset, one) {
  return row({
    Conversation: h(
      "span",
      "line",
      conversationLink(toolset, one.id),
      one.doubtful > 0 && badge(`${one.doubtful} in doubt`, "doubt"),
      one.deleted && badge("Deleted"),
      one.damage && badge("Damaged", "bad"),
    ),
    Runs: one.runs.toLocaleString("en"),
    Refusals: one.refusals.toLocaleString("en"),
    "Last written": when(one.changed),
  });
}
