// One entry of a conversation's record.

import { h } from "../lib/dom.js";
import { amount, exactly } from "../lib/words.js";
import { badge, itemBody } from "./blocks.js";
import {
  byPerson,
  conversationLink,
  OUTCOMES,
  outcomeBadge,
  runBadges,
  shownArguments,
  signature,
  why,
} from "./calls.js";
import { icon } from "./icons.js";
import { settleButton } from "./settle.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Tone } from "./blocks.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {{ tone: Tone, icon: IconName, title: Child[], details?: Child[] }} Content */

/** @param {Found} entry */
export function timelineItem(entry) {
  const content = entry.run ? ofRun(entry, entry.run) : ofEvent(entry);
  const time = h("time", { class: "muted small", datetime: entry.time }, exactly(entry.time));
  return h(
    "li",
    {},
    h("span", `round-icon ${content.tone}`, icon(content.icon)),
    itemBody([content.title, time], content.details, settleButton(entry)),
  );
}

/**
 * @param {Found} entry
 * @param {Run} run
 * @returns {Content}
 */
function ofRun({ toolset, conversation, time }, run) {
  const { resolution, violation } = run;
  const facts = [
    `Run ${run.id}`,
    run.ended && `ended after ${(Date.parse(run.ended) - Date.parse(time)) / 1000} s`,
    run.revision && `rules ${run.revision}`,
    run.approval && `approval ${run.approval}`,
    run.groups.length > 0 && `groups ${run.groups.join(", ")}`,
  ];
  return {
    ...OUTCOMES[run.outcome],
    title: [
      h("strong", "id", run.tool),
      outcomeBadge(run),
      ...runBadges(run),
      !run.admitted && badge("Recorded"),
    ],
    details: [
      shownArguments(run.shown),
      violation && why(toolset, conversation, violation),
      run.approved && byPerson("Approved", run.approver),
      resolution &&
        (resolution.settled
          ? signature(`Settled on ${exactly(resolution.time)}`, resolution)
          : h("p", "muted", `Unknown until the agent reported on ${exactly(resolution.time)}`)),
      h("details", "muted small", h("summary", {}, "Details"), facts.filter(Boolean).join(" · ")),
    ],
  };
}

/**
 * @param {Found} entry
 * @returns {Content}
 */
function ofEvent({ toolset, conversation, refusal, reset, free, fork }) {
  if (refusal) {
    const title = [h("strong", "id", refusal.tool), badge("Refused", "bad")];
    const details = [shownArguments(refusal.shown), why(toolset, conversation, refusal)];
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

/** @param {string} text */
function name(text) {
  return h("strong", {}, text);
}
