// A conversation's timeline, and what its agent may do now.

import { call, intendedId } from "../lib/api.js";
import { h, live } from "../lib/dom.js";
import { href, refresh } from "../lib/route.js";
import { card, empty, heading, list, notice } from "../parts/blocks.js";
import { why } from "../parts/calls.js";
import { confirmChange } from "../parts/confirm.js";
import { contextField, contextNotice, typedContext } from "../parts/context.js";
import { entryItems } from "../parts/entries.js";
import { field, form, select } from "../parts/forms.js";
import { paged } from "../parts/paging.js";

/** @param {Place} place */
export async function conversation({ toolset, params }) {
  const id = await intendedId(toolset, params.id ?? "");
  const where = { toolset, conversation: id };
  const rules = await call("OperatorService/Explain", { toolset });
  const request = { filter: { conversation: id }, pageSize: 200 };
  const unused = `This id is unused in ${toolset}, or has expired.`;
  const nothing = empty("Nothing is on record", unused);
  const [timeline, tools] = await Promise.all([
    paged(toolset, "OperatorService/Search", request, nothing, (page) => entryItems(page, true)),
    live(() => toolsNow(where, rules)),
  ]);
  const withContext = form(refresh, contextField(toolset), h("button", {}, "List again"));
  const dryRun = h("a", { href: href(toolset, "rules", { conversation: id }) }, "Try a call");
  return [
    heading(id, dryRun, h("button", { onclick: () => reset(where, rules) }, "Reset")),
    h(
      "div",
      "columns with-aside",
      card("Timeline", "The oldest first", timeline),
      card("Tools now", null, rules.readsContext && h("div", "padded", withContext), tools),
    ),
  ];
}

/**
 * @param {Where} where
 * @param {Rules} rules
 */
async function toolsNow({ toolset, conversation }, rules) {
  const context = typedContext(toolset);
  const request = { toolset, conversation, context, explain: true };
  const { available, hidden, unfinished } = await call("LatchService/Query", request);
  /** @param {string} tool */
  const link = (tool) =>
    h("a", { class: "id", href: href(toolset, "rules", { tool, conversation }) }, tool);
  const chips = (/** @type {string[]} */ tools) => list("chips", tools.map(link));
  // One rule of a group often hides many tools, and is explained once.
  const worded = hidden.map((one) =>
    one.tools.length ? { ...one, message: `Because of ${one.tools.join(", ")}` } : one,
  );
  const causes = Map.groupBy(worded, (one) => JSON.stringify([one.rule, one.reason, one.message]));
  const reasons = [...causes.values()].map((same) => {
    const tools = chips(same.map(({ tool }) => tool));
    return h("div", "rows", same[0] && why({ toolset, conversation }, same[0]), tools);
  });
  return [
    contextNotice(rules, context),
    unfinished.length > 0 && part("Required before finishing", chips(unfinished)),
    part(`Available: ${available.length}`, chips(available)),
    part(`Hidden: ${hidden.length}`, list("stack", reasons)),
  ];
}

/**
 * @param {string} title
 * @param {HTMLElement} body
 */
function part(title, body) {
  return h("div", "padded rows", h("h3", {}, title), body);
}

/**
 * @param {Where} where
 * @param {Rules} rules
 */
function reset({ toolset, conversation }, { tools }) {
  const effect =
    "Ended runs stop counting, blocking and meeting prerequisites, so calls that were made may be made again. Counts that conversations share stay.";
  const body = [
    h("p", "muted", effect),
    notice("doubt", "A reset does not settle a run in doubt, but may let it happen twice."),
    field("Whose runs", select("tool", [...tools.map(({ name }) => name), ["", "Every tool's"]])),
  ];
  confirmChange("Reset runs", body, async ({ tool, ...signed }) => {
    const which = tool ? { tools: [tool] } : { all: true };
    await call("LatchService/Reset", { toolset, conversation, ...which, ...signed });
    return [`Reset ${tool || "every tool"}.`];
  });
}
