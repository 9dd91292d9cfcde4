// Tells what a call would get. Nothing is reserved or recorded.

import { call, firstStartingWith, intendedId } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { card, notice } from "./blocks.js";
import { why } from "./calls.js";
import { contextField, contextNotice } from "./context.js";
import { field, form, input } from "./forms.js";

/**
 * @param {Place} place
 * @param {Rules} rules
 */
export function dryRun({ toolset, params }, rules) {
  const callable = rules.tools.filter((tool) => !(tool.group || tool.event));
  const chosen = callable.find(({ name }) => name === params.tool);
  const blanks = chosen?.parameters.map((name) => [name, ""]) ?? [];
  const outline = blanks.length > 0 && JSON.stringify(Object.fromEntries(blanks), null, 2);
  const answer = h("div", { class: "rows", role: "status" });

  /** @param {Params} values */
  async function send({ tool, conversation = "", context = "", approved, arguments: text }) {
    replace(answer);
    const id = await intendedId(toolset, conversation);
    const { verdicts } = await call("LatchService/Admit", {
      toolset,
      conversation: id || `dry-run-${crypto.getRandomValues(new BigUint64Array(1))}`,
      calls: [{ tool, arguments: text, approved: Boolean(approved) }],
      context,
      dryRun: true,
    });
    const found = id ? await firstStartingWith(toolset, id) : undefined;
    const isNew = found?.id !== id || found.deleted;
    replace(
      answer,
      id && isNew && notice("doubt", h("code", {}, id), " has no history. Check the id."),
      verdictBox({ toolset, conversation: isNew ? "" : id }, verdicts[0]),
      !context.trim() && contextNotice(rules, ""),
    );
    answer.scrollIntoView({ block: "nearest" });
  }

  const named = { required: true, list: "tools", placeholder: "Its name", value: chosen?.name };
  const suggestions = callable.map(({ name }) => h("option", { value: name }));
  const json = { name: "arguments", rows: 4, class: "id", spellcheck: "false", placeholder: "{}" };
  const element = form(
    send,
    field("Tool", input("tool", named)),
    h("datalist", { id: "tools" }, suggestions),
    field(
      "Conversation",
      input("conversation", { placeholder: "A new one", value: params.conversation }),
    ),
    field("Arguments, as JSON", h("textarea", json, outline)),
    contextField(toolset),
    h("label", "line", h("input", { type: "checkbox", name: "approved" }), "A person approved it"),
    h("button", "primary", "Try the call"),
    answer,
  );
  element.addEventListener("input", () => replace(answer));
  return card("Dry run", "Changes nothing", h("div", "padded", element));
}

/**
 * @param {Where} where its conversation is empty for a new one
 * @param {Verdict} verdict
 */
function verdictBox({ toolset, conversation }, verdict) {
  const broken = verdict.reason !== "REASON_UNSPECIFIED";
  const shadow = verdict.allowed && broken;
  const title = shadow ? "Allowed only by shadow mode" : broken ? "Refused" : "Allowed";
  return h(
    "div",
    `verdict notice rows ${shadow ? "doubt" : broken ? "bad" : "good"}`,
    h("p", {}, h("strong", {}, title), ` in ${conversation || "a new conversation"}`),
    broken ? why({ toolset, conversation }, verdict) : h("p", "muted", "It passes every rule."),
    verdict.duplicateOf &&
      h("p", "muted", `It would get the result of run ${verdict.duplicateOf}.`),
  );
}
