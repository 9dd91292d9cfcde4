// An entry of the record, as every list shows it.

import { h } from "../lib/dom.js";
import { exactly, freed } from "../lib/words.js";
import { badge, itemBody, when } from "./blocks.js";
import { conversationLink, runBadges, shownArguments, signature, why } from "./calls.js";
import { settleButton } from "./settle.js";

/** @type {Record<Outcome, { name: string, tone: Tone }>} */
export const OUTCOMES = {
  OUTCOME_UNKNOWN: { name: "Unknown", tone: "doubt" },
  OUTCOME_UNSPECIFIED: { name: "Pending", tone: "accent" },
  OUTCOME_SUCCEEDED: { name: "Succeeded", tone: "good" },
  OUTCOME_FAILED: { name: "Failed", tone: "plain" },
};

/** @param {{ toolset: string, entries: Entry[] }} page */
export function entryItems({ toolset, entries }, inTimeline = false) {
  return entries.map((one) => {
    const entry = { ...one, toolset };
    const { time, run } = entry;
    const { title, details } = run ? ofRun(entry, run) : ofEvent(entry);
    const where = inTimeline
      ? h("time", { class: "muted small", datetime: time }, exactly(time))
      : [conversationLink(entry), when(time)];
    const body = itemBody([title, h("span", "line far", where)], details);
    return h("li", "entry", body, settleButton(entry));
  });
}

/**
 * @param {Found} entry
 * @param {Run} run
 */
function ofRun({ toolset, conversation, time }, run) {
  const { resolution, violation } = run;
  const outcome = OUTCOMES[run.outcome];
  const facts = [
    `Run ${run.id}`,
    run.ended && `ended after ${(Date.parse(run.ended) - Date.parse(time)) / 1000} s`,
    run.key && `key ${run.key}`,
    run.trace && `trace ${run.trace}`,
    run.revision && `rules ${run.revision}`,
    run.approval && `approval ${run.approval}`,
    run.groups.length > 0 && `groups ${run.groups.join(", ")}`,
  ];
  return {
    title: [
      h("strong", "id", run.tool),
      badge(outcome.name, outcome.tone),
      ...runBadges(run),
      run.tries > 1 && badge(`${run.tries} tries`),
      !run.admitted && badge("Recorded"),
      h("details", "muted small", h("summary", {}, "Details"), facts.filter(Boolean).join(" · ")),
    ],
    details: [
      shownArguments(run.shown),
      violation && why({ toolset, conversation }, violation),
      run.approved && signature("Approved", { by: run.approver }),
      run.doubtful &&
        (run.reset || run.resetGroups.length > 0) &&
        h("p", "muted", "What was reset no longer counts or blocks in its conversation."),
      resolution &&
        (resolution.settled
          ? signature(`Settled on ${exactly(resolution.time)}`, resolution)
          : h("p", "muted", `Unknown until the agent reported on ${exactly(resolution.time)}`)),
    ],
  };
}

/** @param {Found} entry */
function ofEvent({ toolset, conversation, refusal, decision, reset, free, fork, delete: deleted }) {
  if (refusal) {
    const title = [h("strong", "id", refusal.tool), badge("Refused", "bad")];
    const details = [shownArguments(refusal.shown), why({ toolset, conversation }, refusal)];
    return { title, details };
  }
  if (decision) {
    const act = decision.approved ? "Approved" : "Denied";
    const title = [h("strong", "id", decision.tool), badge(act, "accent")];
    return { title, details: [shownArguments(decision.shown), signature(act, decision)] };
  }
  const signed = reset ?? free;
  const title = [
    reset && `Reset ${reset.tools.join(", ") || "every tool"}`,
    free && `${freed(free)}: ${free.limit}`,
    fork && h("span", {}, "Forked from ", conversationLink({ toolset, conversation: fork.parent })),
    deleted && "Deleted: everything before this was erased",
  ];
  const details = [signed && signature(reset ? "Reset" : "Changed", signed)];
  return { title: [h("strong", {}, title)], details };
}
