// Every change goes through this dialog, which asks for a name and a note.

import { changedNothing } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";
import { sentence } from "../lib/words.js";
import { field, form, input } from "./forms.js";

const NAME = "toollatch.name";
const TOAST_FOR = 8000; // milliseconds, unless it warns
const UNSURE = "It may have gone through: check before you try again.";

export const toasts = h("div", { class: "toasts rows", role: "status" });

/**
 * @param {string} title also the words on its button
 * @param {Child[]} body what will happen, and any fields of its own
 * @param {(values: Params) => Promise<string[]>} change gives what was done, and any warnings
 * @param {"required" | "optional" | "none"} noted
 */
export function confirmChange(title, body, change, noted = "required") {
  const required = noted === "required";
  /** @type {HTMLElement | undefined} */
  let unanswered;

  /** @param {Params} values */
  async function send(values) {
    if (!values.by?.trim()) throw new Error("give your name");
    if (required && !values.note?.trim()) throw new Error("give a note");
    localStorage.setItem(NAME, values.by);
    try {
      const lines = await change(values);
      dialog.close();
      const told = toast(lines.join("\n"));
      if (lines.length === 1) setTimeout(() => told.remove(), TOAST_FOR);
    } catch (error) {
      const problem = changedNothing(error) ? sentence(error) : `${sentence(error)} ${UNSURE}`;
      if (dialog.open) throw new Error(problem);
      toast(`${title}: ${problem}`);
    } finally {
      unanswered?.remove();
      refresh();
    }
  }

  function onclose() {
    dialog.remove();
    if (fields.ariaBusy === "true") unanswered = toast(`${title}: it was already sent. ${UNSURE}`);
  }

  const note = { name: "note", required, rows: 3, placeholder: "Kept on record" };
  const fields = form(
    send,
    h("h2", {}, title),
    body,
    noted !== "none" && field(required ? "Note" : "Note, if any", h("textarea", note)),
    field("Your name", input("by", { required: true, value: localStorage.getItem(NAME) ?? "" })),
    h(
      "div",
      "actions line far",
      h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
      h("button", "primary", title),
    ),
  );
  const dialog = h("dialog", { class: "card", "aria-label": title, onclose }, fields);
  document.body.appendChild(dialog).showModal();
}

/** @param {string} text */
function toast(text) {
  const dismiss = h("button", { onclick: () => element.remove() }, "Dismiss");
  const element = h("p", "notice accent line", h("span", {}, text), dismiss);
  return toasts.appendChild(element);
}
