// An entry of the record, as every list shows it, and a way to settle a run in doubt.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { exactly, freed } from "../lib/words.js";
import { badge, itemBody, notice, when } from "./blocks.js";
import { conversationLink, runBadges, shownArguments, signature, why } from "./calls.js";
import { confirmChange } from "./confirm.js";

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

/** @param {Found} entry */
function settleButton({ toolset, conversation, time, run }) {
  // A fork's copy is in no list of doubts, but it holds up its own conversation.
  const isUnknown = run?.outcome === "OUTCOME_UNKNOWN" || run?.unknownGroups.length;
  if (!(run?.doubtful || (run?.copied && isUnknown))) return null;

  const kept = run.needsReport.map((name) => `kept.${name}`).join(", ");
  const unreadable =
    kept &&
    ` Its result is not known, so ${kept} may become unreadable: calls that read such a value are refused until a tool keeps it again.`;
  const body = () => [
    h(
      "div",
      "notice plain rows",
      h("p", "line", h("strong", "id", run.tool), runBadges(run)),
      shownArguments(run.shown),
      run.key && h("p", "muted", "Key ", h("code", {}, run.key)),
      h("p", "muted", "In ", h("code", {}, conversation), `, started ${exactly(time)}`),
      run.conflict && run.resolution && signature("Settled as failed", run.resolution),
    ),
    run.copied && notice("doubt", "This settles the copy alone. The original stays as it is."),
    run.unknownGroups.length > 0 &&
      notice("doubt", "The call succeeded. This settles only its run in those groups."),
    h(
      "fieldset",
      "rows",
      h("legend", {}, "How did it really end? You cannot change this afterwards."),
      choice("succeeded", `It took effect.${unreadable}`),
      choice("failed", "Nothing happened, so the call may be made again."),
    ),
  ];
  const onclick = () =>
    confirmChange("Settle run", body(), async (values) => {
      const request = { toolset, conversation, run: run.id, ...values };
      const { warnings } = await call("OperatorService/Settle", request);
      const outcome = values.outcome === "OUTCOME_FAILED" ? "failed" : "succeeded";
      return [`${run.tool} is on record as ${outcome}.`, ...warnings];
    });
  const label = `Settle ${run.tool} in ${conversation}`;
  return h("button", { class: "primary far", "aria-label": label, onclick }, "Settle");
}

/**
 * @param {"succeeded" | "failed"} outcome
 * @param {string} consequence
 */
function choice(outcome, consequence) {
  const value = `OUTCOME_${outcome.toUpperCase()}`;
  const radio = h("input", { type: "radio", name: "outcome", value, required: true });
  const title = h("strong", {}, ` It ${outcome}`);
  return h("label", "notice plain", radio, title, h("p", "muted", consequence));
}
