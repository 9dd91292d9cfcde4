import { h } from "../lib/dom.js";
import { REASONS } from "../lib/words.js";
import { heading } from "../parts/blocks.js";
import { field, filters, input, select } from "../parts/forms.js";
import { refusalList } from "../parts/refusals.js";
import { callFields, callFilter } from "../parts/search.js";

/** @import { Place } from "../lib/route.js" */

/** @param {Place} place */
export async function refusals(place) {
  const { rule, reason } = place.params;
  return [
    heading("Refusals", "Calls that broke a rule, by conversation, each toolset's latest first"),
    filters(
      place,
      field("Reason", select("reason", [["", "Any"], ...Object.entries(REASONS)], reason)),
      field("Rule", input("rule", { value: rule, placeholder: "Any" })),
      ...callFields(place.params),
    ),
    h(
      "div",
      "card latest-first",
      await refusalList(place.toolset, { ...callFilter(place.params), rule: rule?.trim(), reason }),
    ),
  ];
}
