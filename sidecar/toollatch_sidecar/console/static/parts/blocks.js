// What every view is put together from.

import { h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";
import { ago, exactly } from "../lib/words.js";

/**
 * @param {string} title
 * @param {Child} about
 * @param {Child[]} actions
 */
export function heading(title, about, ...actions) {
  const words = h("div", "grow rows", h("h1", { tabindex: -1 }, title), h("p", "muted", about));
  const again = h("button", { id: "refresh", onclick: refresh }, "Refresh");
  return h("header", "line", words, actions, again);
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {(Child | Child[])[]} body
 */
export function card(title, aside, ...body) {
  const head = h("header", "line", h("h2", {}, title), aside && h("span", "muted far", aside));
  return h("section", { class: "card", "aria-label": title }, head, ...body);
}

/**
 * The part of a list's item that takes the free width.
 * @param {(Child | Child[])[]} firstLine
 * @param {(Child | Child[])[]} below
 */
export function itemBody(firstLine, ...below) {
  return h("div", "grow rows", h("div", "line", ...firstLine), ...below);
}

/**
 * @param {string} kind its class
 * @param {(Child | Child[])[]} items
 */
export function list(kind, items) {
  const wrapped = items.map((item) => h("li", {}, item));
  return h("ul", kind, wrapped);
}

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function badge(text, tone = "plain") {
  return h("span", `badge ${tone}`, text);
}

/** @param {string} time */
export function when(time) {
  return h("time", { class: "muted", datetime: time, title: exactly(time) }, ago(time));
}

/**
 * @param {Tone} tone
 * @param {Child[]} text
 */
export function notice(tone, ...text) {
  const role = tone === "bad" && "alert";
  return h("p", { class: `notice ${tone}`, role }, text);
}

/**
 * @param {string} title
 * @param {string} explanation
 */
export function empty(title, explanation) {
  return h("div", "empty rows", h("strong", {}, title), h("p", "muted", explanation));
}
