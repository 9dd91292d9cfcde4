import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { exactly } from "../lib/words.js";
import { shownArguments } from "./calls.js";
import { confirmChange } from "./confirm.js";

/**
 * Nothing, unless the run is in doubt.
 * @param {string} toolset
 * @param {Entry} entry
 */
export function settleButton(toolset, { conversation, time, run }) {
  if (!run?.doubtful) return null;

  const body = () => [
    h(
      "div",
      "subject",
      h("strong", "id", run.tool),
      shownArguments(run.shown),
      h("p", "muted", "In ", h("code", {}, conversation), `, started ${exactly(time)}`),
    ),
    h(
      "fieldset",
      {},
      h("legend", {}, "How did it really end? You cannot change this afterwards."),
      choice("OUTCOME_SUCCEEDED", "It succeeded", "It took effect, and goes on counting."),
      choice("OUTCOME_FAILED", "It failed", "Nothing happened, so the call may be made again."),
    ),
  ];
  const onclick = () =>
    confirmChange("Settle run", body(), async (values) => {
      const request = { toolset, conversation, run: run.id, ...values };
      const { warnings } = await call("OperatorService/Settle", request);
      const outcome = values.outcome === "OUTCOME_FAILED" ? "failed" : "succeeded";
      return [`Settled ${run.tool} as ${outcome}.`, ...warnings].join("\n");
    });
  const label = `Settle ${run.tool} in ${conversation}`;
  return h("button", { class: "primary", "aria-label": label, onclick }, "Settle");
}

/**
 * @param {Outcome} value
 * @param {string} title
 * @param {string} consequence
 */
function choice(value, title, consequence) {
  return h(
    "label",
    "choice",
    h("input", { type: "radio", name: "outcome", value, required: true }),
    h("span", {}, h("strong", {}, title), h("span", "muted", consequence)),
  );
}
