// A list of the calls that broke a rule.

import { h } from "../lib/dom.js";
import { badge, empty, itemBody, when } from "./blocks.js";
import { conversationLink, shownArguments, why } from "./calls.js";
import { paged, searched } from "./paging.js";

/**
 * @param {string} toolset
 * @param {object} filter
 */
export function refusalList(toolset, filter, pageSize = 50) {
  const request = { toolset, filter: { ...filter, selection: "SELECTION_BROKEN_RULES" }, pageSize };
  const nothing = empty("check", "None found", "Calls that break a rule show up here.");
  const pages = searched(request, (entry) => item(toolset, entry));
  return paged(pages, nothing, h("ul", "items"));
}

/**
 * @param {string} toolset
 * @param {Entry} entry
 */
function item(toolset, { conversation, time, run, refusal }) {
  const broken = refusal ?? run?.violation;
  const state = run?.admitted ? "Would have been refused" : "Broke a rule";
  return h(
    "li",
    {},
    itemBody(
      [
        h("strong", "id", broken?.tool),
        run ? badge(state, "doubt") : badge("Refused", "bad"),
        shownArguments((refusal ?? run)?.shown ?? []),
      ],
      broken && why(toolset, broken),
    ),
    h("div", "where", conversationLink(toolset, conversation), when(time)),
  );
}
