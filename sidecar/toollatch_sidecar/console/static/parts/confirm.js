// Every change goes through this dialog, which asks for a name and a note.

import { h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";
import { field, form, input } from "./forms.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Params } from "../lib/route.js" */

const NAME = "toollatch.name";
const TOAST_FOR = 8000; // milliseconds

export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * @param {string} title also the words on its button
 * @param {Child[]} body what will happen, and any fields of its own
 * @param {(values: Params) => Promise<string>} change gives what to tell the operator
 */
export function confirmChange(title, body, change) {
  /** @param {Params} values */
  async function send(values) {
    const outcome = await change(values);
    localStorage.setItem(NAME, values.by ?? "");
    dialog.close();
    const toast = toasts.appendChild(h("p", {}, outcome));
    setTimeout(() => toast.remove(), TOAST_FOR);
    refresh();
  }

  const note = { name: "note", required: true, rows: 3, placeholder: "Kept on record" };
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    form(
      send,
      h("h2", { id: "dialog-title" }, title),
      body,
      field("Note", h("textarea", note)),
      field("Your name", input("by", { required: true, value: localStorage.getItem(NAME) ?? "" })),
      h(
        "div",
        "actions",
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button", "primary", title),
      ),
    ),
  );
  document.body.appendChild(dialog).showModal();
}
