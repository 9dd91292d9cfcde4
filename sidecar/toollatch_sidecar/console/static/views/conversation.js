// A conversation's timeline, and what its agent may do now.

import { call } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { card, empty, heading } from "../parts/blocks.js";
import { why } from "../parts/calls.js";
import { confirmChange } from "../parts/confirm.js";
import { field, form, select } from "../parts/forms.js";
import { paged, searched } from "../parts/paging.js";
import { timelineItem } from "../parts/timeline.js";

/** @import { Place } from "../lib/route.js" */

/** @param {Place} place */
export async function conversation({ toolset, params: { id = "" } }) {
  const request = { toolset, filter: { conversation: id }, pageSize: 200 };
  /** @type {Set<string>} */
  const ran = new Set();
  const [timeline, tools] = await Promise.all([
    paged(
      searched(request, (entry) => {
        if (entry.run) for (const name of [entry.run.tool, ...entry.run.groups]) ran.add(name);
        return timelineItem(toolset, entry);
      }),
      empty("conversations", "Nothing is on record", "This id was never used, or it has expired."),
      h("ol", "timeline"),
    ),
    toolsNow(toolset, id),
  ]);
  const listing = h("div", {}, tools);
  const withContext = form(
    async ({ context }) => replace(listing, await toolsNow(toolset, id, context)),
    field("Context, as JSON", h("textarea", { name: "context", class: "id", placeholder: "{}" })),
    h("button", {}, "List again"),
  );
  const dryRun = href(toolset, "rules", { conversation: id });
  return [
    heading(
      id,
      h("a", { href: href(toolset, "conversations") }, "All conversations"),
      h("a", { class: "button", href: dryRun }, "Try a call"),
      h("button", { onclick: () => reset(toolset, id, [...ran].sort()) }, "Reset"),
    ),
    h(
      "div",
      "columns with-aside",
      card("Timeline", "The oldest first", timeline),
      card(
        "Tools now",
        null,
        listing,
        h("details", "padded", h("summary", "muted", "If the rules read a context"), withContext),
      ),
    ),
  ];
}

/**
 * @param {string} toolset
 * @param {string} conversation
 */
async function toolsNow(toolset, conversation, context = "") {
  const request = { toolset, conversation, context, explain: true };
  const { available, hidden, unfinished } = await call("LatchService/Query", request);
  /** @param {string} tool */
  const link = (tool) =>
    h("a", { class: "id", href: href(toolset, "rules", { tool, conversation }) }, tool);
  const chips = (/** @type {string[]} */ tools) =>
    h(
      "ul",
      "chips",
      tools.map((tool) => h("li", {}, link(tool))),
    );
  const reasons = byCause(hidden).map(({ verdict, tools }) =>
    h("li", {}, why(toolset, verdict), chips(tools)),
  );
  return [
    unfinished.length > 0 && part("Required before finishing", unfinished, chips(unfinished)),
    part("Available", available, chips(available)),
    part("Hidden", hidden, h("ul", "hidden-tools", reasons)),
  ];
}

/**
 * @param {string} title
 * @param {unknown[]} tools
 * @param {HTMLElement} list
 */
function part(title, tools, list) {
  return h("div", "padded", h("h3", {}, title, h("span", "muted", ` ${tools.length}`)), list);
}

/**
 * One rule of a group often hides many tools, and is explained once.
 * @param {Verdict[]} hidden
 */
function byCause(hidden) {
  /** @type {Map<string, { verdict: Verdict, tools: string[] }>} */
  const causes = new Map();
  for (const one of hidden) {
    const message = one.tools.length ? `Because of ${one.tools.join(", ")}` : one.message;
    const key = JSON.stringify([one.rule, one.reason, message]);
    if (!causes.has(key)) causes.set(key, { verdict: { ...one, message }, tools: [] });
    causes.get(key)?.tools.push(one.tool);
  }
  return [...causes.values()];
}

/**
 * @param {string} toolset
 * @param {string} conversation
 * @param {string[]} ran the tools and groups that have runs on the page
 */
function reset(toolset, conversation, ran) {
  const options = ran.map((name) => /** @type {[string, string]} */ ([name, name]));
  const body = [
    h(
      "p",
      "muted",
      "Ended runs stop counting, blocking and meeting prerequisites, so calls that were made may be made again. Counts that conversations share stay.",
    ),
    field("Whose runs", select("tool", [...options, ["", "Every tool's"]], undefined)),
  ];
  confirmChange("Reset runs", body, async ({ tool, ...signed }) => {
    const which = tool ? { tools: [tool] } : { all: true };
    await call("LatchService/Reset", { toolset, conversation, ...which, ...signed });
    return `Reset ${tool || "every tool"}.`;
  });
}
