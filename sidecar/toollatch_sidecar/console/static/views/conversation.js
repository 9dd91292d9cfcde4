// A conversation's timeline, and what its agent may do now.

import { call } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { href, refresh } from "../lib/route.js";
import { intendedId } from "../lib/toolsets.js";
import { sentence } from "../lib/words.js";
import { card, empty, heading, list, notice } from "../parts/blocks.js";
import { why } from "../parts/calls.js";
import { confirmChange } from "../parts/confirm.js";
import { contextField, contextNotice, typedContext } from "../parts/context.js";
import { entryItem } from "../parts/entries.js";
import { field, form, select } from "../parts/forms.js";
import { paged, searched } from "../parts/paging.js";
import { isUnsettled } from "../parts/settle.js";

/** @param {Place} place */
export async function conversation({ toolset, params }) {
  const id = await intendedId(toolset, params.id ?? "");
  const where = { toolset, conversation: id };
  const rules = await call("OperatorService/Explain", { toolset });
  /** @type {Map<string, Run>} */
  const runs = new Map();
  const pages = searched({ filter: { conversation: id }, pageSize: 200 }, (entry) => {
    if (entry.run) runs.set(entry.run.id, entry.run);
    return entryItem(entry, true);
  });
  const unused = `This id is unused in ${toolset}, or has expired.`;
  const nothing = empty("Nothing is on record", unused);
  const [timeline, tools] = await Promise.all([
    paged(toolset, pages, nothing),
    live(() => toolsNow(where, rules)),
  ]);
  const withContext = form(refresh, contextField(toolset), h("button", {}, "List again"));
  const dryRun = h("a", { href: href(toolset, "rules", { conversation: id }) }, "Try a call");
  const onclick = () => reset(where, [...runs.values()]);
  return [
    heading(id, dryRun, h("button", { onclick }, "Reset")),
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
 * @param {Run[]} runs those on the page
 */
function reset({ toolset, conversation }, runs) {
  const ran = [...new Set(runs.flatMap((run) => [run.tool, ...run.groups]))].sort();
  const warning = h("div", "contents", doubtWarning(runs));
  const filter = { conversation, outcome: "OUTCOME_UNKNOWN" }; // the page may not have them all
  call("OperatorService/Search", { toolset, filter }).then(
    ({ entries }) =>
      replace(warning, doubtWarning([...runs, ...entries.flatMap(({ run }) => run ?? [])])),
    (error) => warning.append(notice("bad", `Runs may be in doubt. ${sentence(error)}`)),
  );
  const body = [
    h(
      "p",
      "muted",
      "Ended runs stop counting, blocking and meeting prerequisites, so calls that were made may be made again. Counts that conversations share stay.",
    ),
    warning,
    field("Whose runs", select("tool", [...ran, ["", "Every tool's"]])),
  ];
  confirmChange("Reset runs", body, async ({ tool, ...signed }) => {
    const which = tool ? { tools: [tool] } : { all: true };
    await call("LatchService/Reset", { toolset, conversation, ...which, ...signed });
    return [`Reset ${tool || "every tool"}.`];
  });
}

/** @param {Run[]} runs */
function doubtWarning(runs) {
  const tools = [...new Set(runs.filter(isUnsettled).map(({ tool }) => tool))].join(", ");
  const risk = "It may have happened. A reset does not settle it, but may let it be repeated.";
  return tools && notice("doubt", `A run of ${tools} is in doubt. ${risk}`);
}
