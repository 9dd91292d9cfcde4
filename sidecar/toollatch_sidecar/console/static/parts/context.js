// The context that an operator types, in place of the agent's. It lasts as long as the page.

import { h } from "../lib/dom.js";
import { notice } from "./blocks.js";
import { field } from "./forms.js";

/** @type {Map<string, string>} */
const typed = new Map();

/**
 * It has what was last typed for the toolset.
 * @param {string} toolset
 */
export function contextField(toolset) {
  const attributes = { name: "context", class: "id", spellcheck: "false", placeholder: "{}" };
  const text = h("textarea", attributes, typed.get(toolset));
  text.addEventListener("input", () => typed.set(toolset, text.value));
  return field("Context, as JSON", text);
}

/** @param {string} toolset */
export function typedContext(toolset) {
  return typed.get(toolset)?.trim() ?? "";
}

/**
 * @param {Rules} rules
 * @param {string} context
 */
export function contextNotice({ readsContext }, context) {
  if (!readsContext) return null;
  if (context) return notice("accent", "With the context ", h("code", {}, context));
  return notice(
    "doubt",
    "The rules read a context, and this has none: the agent's answer may differ.",
  );
}
