// The views that search: filters, and a list of what they find.

import { toolsets } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, href } from "../lib/route.js";
import { counted, REASONS } from "../lib/words.js";
import { badge, empty, heading, itemBody, when } from "../parts/blocks.js";
import { conversationLink } from "../parts/calls.js";
import { entryItems, OUTCOMES } from "../parts/entries.js";
import { field, form, input, select } from "../parts/forms.js";
import { paged } from "../parts/paging.js";

/** @type {[string, string][]} */
const CHOICES = Object.values(OUTCOMES).map(({ name }) => [name.toLowerCase(), name]);

/** @param {Place} place */
export async function conversations(place) {
  const { prefix: typed = "" } = place.params;
  const method = "OperatorService/ListConversations";
  const nothing = typed
    ? empty("No id starts so", "Capitals matter. A deleted one needs its whole id.")
    : empty("No conversations yet", "One appears with an agent's first call.");
  const found = await paged(place.toolset, method, { prefix: typed.trim() }, nothing, (page) =>
    page.conversations.map((one) => conversationItem({ ...one, toolset: page.toolset })),
  );
  return [
    heading("Conversations", typed ? "In the order of their ids" : "Each toolset's latest first"),
    filters(place, field("Start of an id", input("prefix", { type: "search", value: typed }))),
    h("div", "card latest-first", found),
  ];
}

/** @param {Place} place */
export async function runs(place) {
  const { outcome = "", key } = place.params;
  const ended = outcome && { outcome: `OUTCOME_${outcome.toUpperCase()}` };
  const filter = {
    ...(outcome === "pending" ? { pending: true } : ended),
    selection: "SELECTION_RUNS",
    key,
  };
  const open = outcome === "unknown" || outcome === "pending";
  const choice = field("Outcome", select("outcome", [["", "Any"], ...CHOICES], outcome));
  const byKey = field("Key", input("key", { value: key, placeholder: "Any" }));
  return [
    heading("Runs", `By conversation, each toolset's ${open ? "longest waiting" : "latest"} first`),
    filters(place, choice, byKey, ...callFields(place.params)),
    h("div", open ? "card" : "card latest-first", await calls(place, filter)),
  ];
}

/** @param {Place} place */
export async function refusals(place) {
  const { rule, reason } = place.params;
  const filter = { rule: rule?.trim(), reason, selection: "SELECTION_BROKEN_RULES" };
  return [
    heading("Refusals", "Calls that broke a rule, by conversation, each toolset's latest first"),
    filters(
      place,
      field("Reason", select("reason", [["", "Any"], ...Object.entries(REASONS)], reason)),
      field("Rule", input("rule", { value: rule, placeholder: "Any" })),
      ...callFields(place.params),
    ),
    h("div", "card latest-first", await calls(place, filter)),
    h("p", "muted small", "Of refusals in a row, only the first 20 are kept."),
  ];
}

/**
 * Fields whose values become the view's address.
 * @param {Place} place
 * @param {Child[]} fields
 */
function filters({ toolset, view, params }, ...fields) {
  const everywhere = h("a", { href: href("", view, params) }, "Search every toolset");
  const element = form(
    (values) => go(href(toolset, view, values)),
    fields,
    h("button", { id: "search", class: "primary" }, "Search"),
    Object.keys(params).length > 0 && h("a", { href: href(toolset, view) }, "Clear"),
    toolset && toolsets.length > 1 && h("p", "hint muted", `Only in ${toolset}. `, everywhere),
  );
  element.className = "filters line";
  element.role = "search";
  return element;
}

/** @param {Params} params */
function callFields({ tool, shown, hours }) {
  const hint = "A call is found by a value only if its tool has it under ";
  return [
    field("Tool", input("tool", { value: tool, placeholder: "Any" })),
    field("Shown value", input("shown", { value: shown, placeholder: "value or name=value" })),
    field("Hours back", input("hours", { type: "number", min: 1, max: 99_999, value: hours })),
    shown && h("p", "hint muted", hint, h("code", {}, "show"), "."),
  ];
}

/**
 * @param {Place} place
 * @param {object} own the view's own part of the filter
 */
function calls({ toolset, params: { tool, shown, hours } }, own) {
  const since = hours && new Date(Date.now() - Number(hours) * 3_600_000).toISOString();
  const filter = { ...own, tool: tool?.trim(), shown: shown ? [shown] : [], since };
  const nothing = empty("None found", "Try fewer filters, or a longer time.");
  return paged(toolset, "OperatorService/Search", { filter }, nothing, entryItems);
}

/** @param {ConversationSummary & { toolset: string }} one */
function conversationItem(one) {
  const figures = `${counted(one.runs, "run")} · ${counted(one.refusals, "refusal")} · written `;
  const line = [
    conversationLink({ ...one, conversation: one.id }),
    one.doubtful > 0 && badge(`${one.doubtful} in doubt`, "doubt"),
    one.deleted && badge("Deleted"),
    one.damage && badge("Damaged", "bad"),
    h("span", "figures far", figures, when(one.changed)),
  ];
  return h("li", {}, itemBody(line));
}
