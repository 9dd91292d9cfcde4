// A toolset's rules, in words and as a diagram.

import { call } from "../lib/api.js";
import { h, live, update } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { badge, card, empty, heading, itemBody, list, notice } from "../parts/blocks.js";
import { dryRun } from "../parts/dry_run.js";
import { pausedCard } from "../parts/pauses.js";

/** @type {Record<string, Tone>} */
const TONES = { prerequisites: "accent", blockedBy: "bad" };

/** @param {Place} place */
export async function rules(place) {
  const { toolset, params } = place;
  let all = await call("OperatorService/Explain", { toolset });
  const explained = h("div", "stack");
  const top = await live(async () => {
    if (explained.children.length) all = await call("OperatorService/Explain", { toolset });
    update(explained, cards(place, all));
    const address = href(toolset, "refusals", { tool: params.tool });
    const refusals = h("a", { href: address }, "See what would have been refused.");
    const shadow = all.mode === "MODE_SHADOW" && notice("doubt", "Shadow mode. ", refusals);
    return [heading("Rules", all.summary), shadow, await pausedCard(toolset)];
  });
  const trial = dryRun(place, all);
  trial.querySelector("#conversation")?.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLInputElement) params.conversation = target.value;
    history.replaceState(history.state, "", href(toolset, "rules", params));
    update(explained, cards(place, all)); // so that their links keep the conversation
  });
  return [top, h("div", "columns with-index", trial, explained)];
}

/**
 * @param {Place} place
 * @param {Rules} all
 */
function cards({ toolset, params }, all) {
  const focus = all.tools.find(({ name }) => name === params.tool);
  const listed = focus
    ? [focus, ...all.tools.filter(({ name }) => focus.groups.includes(name))]
    : all.tools.toSorted((one, other) => Number(!one.rules.length) - Number(!other.rules.length));
  const address = (tool = "") =>
    href(toolset, "rules", { tool, conversation: params.conversation });
  const link = (/** @type {string} */ tool) => h("a", { class: "id", href: address(tool) }, tool);
  const shared = itemBody([h("strong", {}, "Every rule")], list("phrases", all.shared));
  const items = [
    ...(all.shared.length ? [shared] : []),
    ...listed.map((tool) => inWords(link, tool)),
  ];
  return [
    card(
      focus ? `What bears on ${focus.name}` : "How the tools depend on one another",
      focus && h("a", { href: address() }, "Show all tools"),
      diagram(link, all, focus),
    ),
    card("In words", null, list("items", items)),
  ];
}

/**
 * @param {(tool: string) => HTMLElement} link
 * @param {Tool} tool
 */
function inWords(link, { name, rules, groups, group, event }) {
  const under = h("span", "muted small", "Under the rules of");
  return itemBody(
    [
      h("strong", {}, link(name)),
      group && badge("Group", "accent"),
      event && badge("Event"),
      rules.length + groups.length === 0 && h("span", "muted", "Always allowed"),
    ],
    rules.length > 0 && list("phrases", rules),
    groups.length > 0 && list("chips", [under, ...groups.map(link)]),
  );
}

/**
 * A box for each tool, and an arrow into it from each that affects it.
 * @param {(tool: string) => HTMLElement} link
 * @param {Rules} rules
 * @param {Tool | undefined} focus if given, only what bears on this tool is drawn
 */
function diagram(link, { tools, relations }, focus) {
  const near = new Set(focus && [focus.name, ...focus.groups]);
  const ties = relations.filter((one) => !focus || near.has(one.source) || near.has(one.target));
  if (!ties.length) return empty("Nothing to draw", "No rule ties one tool to another.");

  /** @param {Relation} relation */
  function arrow({ source, key, words }) {
    const label = key === "prerequisites" ? `succeeds first${words && `, ${words}`}` : words;
    const line = h("span", `arrow small ${TONES[key] ?? "doubt"}`, label);
    return h("div", "tie", h("div", "node", link(source)), line);
  }
  const rows = [...Map.groupBy(ties, ({ target }) => target)].map(([target, entering]) => {
    const members = tools.filter(({ groups }) => groups.includes(target)).map(({ name }) => name);
    const box = h("div", "node rows", link(target), list("chips", members.map(link)));
    return h("div", "drawing padded", h("div", "rows", entering.map(arrow)), box);
  });
  const caption = "A group lists what it covers. Tools that no rule ties to another are left out.";
  return h("figure", {}, rows, h("figcaption", "muted small padded", caption));
}
