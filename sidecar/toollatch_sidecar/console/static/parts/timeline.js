// One entry of a conversation's record.

import { h } from "../lib/dom.js";
import { amount, exactly } from "../lib/words.js";
import { badge, itemBody } from "./blocks.js";
import { conversationLink, OUTCOMES, outcomeBadge, shownArguments, why } from "./calls.js";
import { icon } from "./icons.js";
import { settleButton } from "./settle.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Tone } from "./blocks.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {{ tone: Tone, icon: IconName, title: Child[], details?: Child[] }} Content */

/**
 * @param {string} toolset
 * @param {Entry} entry
 */
export function timelineItem(toolset, entry) {
  const content = entry.run ? ofRun(toolset, entry.run, entry.time) : ofEvent(toolset, entry);
  const time = h("time", { class: "muted small", datetime: entry.time }, exactly(entry.time));
  return h(
    "li",
    {},
    h("span", `mark ${content.tone}`, icon(content.icon)),
    itemBody([content.title, time], content.details, settleButton(toolset, entry)),
  );
}

/**
 * @param {string} toolset
 * @param {Run} run
 * @param {string} started
 * @returns {Content}
 */
function ofRun(toolset, run, started) {
  const { resolution, violation } = run;
  const facts = [
    `Run ${run.id}`,
    run.ended && `ended after ${(Date.parse(run.ended) - Date.parse(started)) / 1000} s`,
    run.revision && `rules ${run.revision}`,
    run.groups.length > 0 && `groups ${run.groups.join(", ")}`,
  ];
  return {
    ...OUTCOMES[run.outcome],
    title: [
      h("strong", "id", run.tool),
      outcomeBadge(run),
      violation && badge(run.admitted ? "Would have been refused" : "Broke a rule", "bad"),
      !run.admitted && badge("Recorded"),
      run.conflict && badge("Conflict: the agent has since reported success", "bad"),
      run.unknownGroups.length > 0 && badge(`Unknown as ${run.unknownGroups.join(", ")}`, "doubt"),
      run.copied && badge("Copied"),
      run.reset && badge("Reset"),
    ],
    details: [
      shownArguments(run.shown),
      violation && why(toolset, violation),
      run.approved && byPerson(run.approver ? ["Approved by ", name(run.approver)] : ["Approved"]),
      resolution &&
        (resolution.settled
          ? signature(`Settled on ${exactly(resolution.time)}`, resolution)
          : h("p", "muted", `Unknown until the agent reported on ${exactly(resolution.time)}`)),
      h("details", "muted small", h("summary", {}, "Details"), facts.filter(Boolean).join(" · ")),
    ],
  };
}

/**
 * @param {string} toolset
 * @param {Entry} entry
 * @returns {Content}
 */
function ofEvent(toolset, { refusal, reset, free, fork }) {
  if (refusal) {
    const title = [h("strong", "id", refusal.tool), badge("Refused", "bad")];
    const details = [shownArguments(refusal.shown), why(toolset, refusal)];
    return { tone: "bad", icon: "refusals", title, details };
  }
  if (reset) {
    const title = [name(`Reset ${reset.tools.join(", ") || "every tool"}`)];
    return { tone: "accent", icon: "refresh", title, details: [signature("Reset", reset)] };
  }
  if (free) {
    const title = [name(`Freed ${amount(free.amount)} of ${free.limit}`)];
    return { tone: "accent", icon: "budgets", title, details: [signature("Freed", free)] };
  }
  if (fork) {
    const title = [name("Forked from"), conversationLink(toolset, fork.parent)];
    return { tone: "accent", icon: "rules", title };
  }
  const details = [h("p", "muted", "Everything before this was erased.")];
  return { tone: "plain", icon: "cross", title: [name("Deleted")], details };
}

/**
 * @param {string} act
 * @param {Signed} signed
 */
function signature(act, { by, note }) {
  if (!(by || note)) return null;
  return h(
    "div",
    {},
    byPerson([act, by && " by ", by && name(by)]),
    note && h("blockquote", {}, note),
  );
}

/** @param {Child[]} words */
function byPerson(words) {
  return h("p", "person muted", icon("person"), h("span", {}, words));
}

/** @param {string} text */
function name(text) {
  return h("strong", {}, text);
}
