import { h, replace } from "../lib/dom.js";
import { sentence } from "../lib/words.js";
import { notice } from "./blocks.js";

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return h("label", "field rows", h("span", "muted small", label), control);
}

/**
 * @param {string} name
 * @param {Attributes} more
 */
export function input(name, more = {}) {
  return h("input", { name, id: name, autocomplete: "off", spellcheck: "false", ...more });
}

/**
 * @param {string} name
 * @param {(string | [string, string])[]} options each a value, or a value and its label
 * @param {string} [chosen]
 */
export function select(name, options, chosen) {
  const all = options.map((option) => {
    const [value, text] = typeof option === "string" ? [option, option] : option;
    return h("option", { value, selected: value === chosen }, text);
  });
  return h("select", { name, id: name }, all);
}

/**
 * A form that is sent once at a time, and shows its own failure.
 * @param {(values: Params) => Promise<void> | void} send
 * @param {(Child | Child[])[]} children
 */
export function form(send, ...children) {
  const problem = h("div", "problem");
  const element = h("form", { onsubmit }, ...children, problem);

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    replace(problem);
    try {
      await send(Object.fromEntries([...new FormData(element)].map(([k, v]) => [k, String(v)])));
    } catch (error) {
      replace(problem, notice("bad", sentence(error)));
    } finally {
      element.ariaBusy = "false";
    }
  }
  return element;
}
