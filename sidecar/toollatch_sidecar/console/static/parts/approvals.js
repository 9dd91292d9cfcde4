// The inbox: calls that wait for an operator, each with all of its arguments.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { exactly } from "../lib/words.js";
import { card, empty, itemBody, when } from "./blocks.js";
import { conversationLink, shownArguments } from "./calls.js";
import { confirmChange } from "./confirm.js";
import { paged } from "./paging.js";

/** It covers every toolset, even when one is chosen. */
export async function inbox() {
  const nothing = empty("No call waits", "A call that needs an operator's approval shows up here.");
  const waiting = await paged("", "OperatorService/ListApprovals", {}, nothing, (page) =>
    page.approvals.map((request) => item({ ...request, toolset: page.toolset })),
  );
  return card("Approvals that wait", "The first to lapse first", waiting);
}

/** @param {Approval & Where} request */
function item(request) {
  const { toolset, id, tool, conversation, rule, made, lapses } = request;
  // Its values stay the JSON that the sidecar wrote, whose escapes show what would be invisible.
  const pair = (/** @type {Shown} */ { name, value }) => [h("dt", {}, name), h("dd", {}, value)];
  const context = request.shown.filter(({ name }) => name.startsWith("context."));
  const described = () =>
    itemBody(
      [h("strong", "id", tool), conversationLink(request), when(made), shownArguments(context)],
      h("dl", "arguments id", request.arguments.flatMap(pair)),
      h("p", "muted small", `Asked for by ${rule}. Lapses on ${exactly(lapses)}.`),
    );

  /** @param {boolean} approved */
  function button(approved) {
    const [verb, done, consequence] = approved
      ? ["Approve", "Approved", "It may run once, if it still passes the other rules."]
      : ["Deny", "Denied", "It is refused, and the model is told your note."];
    const body = () => [described(), h("p", "muted", `${consequence} The decision is final.`)];
    const decide = async (/** @type {Params} */ signed) => {
      await call("OperatorService/Decide", { toolset, approval: id, approved, ...signed });
      return [`${done} ${tool} in ${conversation}.`];
    };
    const onclick = () =>
      confirmChange(`${verb} call`, body(), decide, approved ? "optional" : "required");
    const label = `${verb} ${tool} in ${conversation}`;
    return h("button", { class: approved && "primary", "aria-label": label, onclick }, verb);
  }
  return h("li", { class: "entry", "data-approval": id }, described(), button(false), button(true));
}
