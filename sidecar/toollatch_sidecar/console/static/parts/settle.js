import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { exactly } from "../lib/words.js";
import { notice } from "./blocks.js";
import { runBadges, shownArguments, signature } from "./calls.js";
import { confirmChange } from "./confirm.js";

/** @param {Found} entry */
export function settleButton({ toolset, conversation, time, run }) {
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
      choice("OUTCOME_SUCCEEDED", "It succeeded", `It took effect.${unreadable}`),
      choice("OUTCOME_FAILED", "It failed", "Nothing happened, so the call may be made again."),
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
 * @param {Outcome} value
 * @param {string} title
 * @param {string} consequence
 */
function choice(value, title, consequence) {
  const radio = h("input", { type: "radio", name: "outcome", value, required: true });
  return h(
    "label",
    "notice plain",
    radio,
    h("strong", {}, ` ${title}`),
    h("p", "muted", consequence),
  );
}
