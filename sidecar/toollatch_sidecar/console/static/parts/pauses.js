// What is paused, and the ways to pause and to resume.

import { call, covered, toolsets } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { exactly } from "../lib/words.js";
import { card, itemBody } from "./blocks.js";
import { signature, toolsetLabel } from "./calls.js";
import { confirmChange } from "./confirm.js";
import { field, input, select } from "./forms.js";

/** @param {string} chosen empty for every toolset */
export async function pausedCard(chosen) {
  const asked = covered(chosen).map(async (toolset) => {
    const { paused } = await call("LatchService/Describe", { toolset });
    return paused.map((pause) => item({ ...pause, toolset }));
  });
  const items = (await Promise.all(asked)).flat();
  return items.length > 0 && card("Paused", "Their calls are refused", h("ul", "items", items));
}

/** @param {Pause & { toolset: string }} pause */
function item({ toolset, name, time, ...signed }) {
  const what = name === "*" ? "every tool" : name;
  const title = () => [h("strong", "id", what), toolsetLabel(toolset)];
  const described = () => itemBody(title(), signature(`Paused on ${exactly(time)}`, signed));
  const resume = async (/** @type {Params} */ { by }) => {
    await call("OperatorService/Resume", { toolset, name, by });
    return [`Ended the pause of ${what}.`];
  };
  const onclick = () => confirmChange("Resume calls", [described()], resume, "none");
  const button = h("button", { "aria-label": `Resume ${what}`, onclick }, "Resume");
  return h("li", "notice bad", described(), button);
}

/** @param {string} chosen */
export function askToPause(chosen) {
  const body = [
    field("Toolset", select("toolset", toolsets, chosen)),
    field("Tool or group, or * for every tool", input("name", { required: true, autofocus: true })),
    h("p", "muted", "No sidecar admits it until it is resumed. Calls that have started go on."),
  ];
  confirmChange("Pause calls", body, async (request) => {
    await call("OperatorService/Pause", request);
    return [`Paused ${request.name} in ${request.toolset}.`];
  });
}
