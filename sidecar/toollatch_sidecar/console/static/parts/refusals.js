// A list of the calls that broke a rule.

import { h } from "../lib/dom.js";
import { badge, empty, itemBody, when } from "./blocks.js";
import { conversationLink, runBadges, shownArguments, why } from "./calls.js";
import { paged, searched } from "./paging.js";

/**
 * @param {string} toolset
 * @param {object} filter
 */
export function refusalList(toolset, filter, pageSize = 50) {
  const request = { filter: { ...filter, selection: "SELECTION_BROKEN_RULES" }, pageSize };
  const nothing = empty(
    "search",
    "None found",
    "Of refusals in a row, only the first 20 are kept.",
  );
  return paged(toolset, searched(request, item), nothing);
}

/** @param {Found} entry */
function item({ toolset, conversation, time, run, refusal }) {
  const broken = refusal ?? run?.violation;
  return h(
    "li",
    {},
    itemBody(
      [
        h("strong", "id", broken?.tool),
        ...(run ? runBadges(run) : [badge("Refused", "bad")]),
        shownArguments((refusal ?? run)?.shown ?? []),
      ],
      broken && why(toolset, conversation, broken),
    ),
    h("div", "where", conversationLink(toolset, conversation), when(time)),
  );
}
