// What is outside every view: the top bar, and signing in and out.

import { hasToken, setToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ACROSS_TOOLSETS, go, href, refresh } from "../lib/route.js";
import { notice } from "./blocks.js";
import { field, form, input, select } from "./forms.js";

const SECTIONS = ["Overview", "Conversations", "Runs", "Refusals", "Budgets", "Rules"];

/**
 * @param {Place} place
 * @param {string[]} toolsets
 */
export function topBar({ toolset, view }, toolsets) {
  const section = view === "conversation" ? "conversations" : view;
  const across = ACROSS_TOOLSETS.has(view);
  const names = [...new Set([...toolsets, toolset])].filter(Boolean);
  const all = across && names.length > 1;
  const chooser = select("toolset", all ? [["", "All toolsets"], ...names] : names, toolset);
  chooser.addEventListener("change", () => go(href(chooser.value, section)));
  const links = SECTIONS.map((title) => {
    const name = title.toLowerCase();
    // A visit to one toolset's page must not narrow the searches that come after it.
    const scope = across || !ACROSS_TOOLSETS.has(name) ? toolset : "";
    const link = { href: href(scope, name), "aria-current": name === section && "page" };
    return h("a", link, title);
  });
  const labelled = h("label", "line far", h("span", "muted small", "Toolset"), chooser);
  return [
    h("strong", "line", h("img", { src: "console/icon.svg", alt: "", width: 26 }), "toollatch"),
    toolsets.length > 0 && h("nav", { "aria-label": "Views" }, links),
    toolsets.length > 0 && labelled,
    hasToken() && h("button", { onclick: () => useToken(null) }, "Sign out"),
  ];
}

/** @param {boolean} refused whether a token was tried */
export function signIn(refused) {
  const token = input("token", { type: "password", required: true, pattern: " *[!-~]+ *" });
  const send = () => useToken(token.value.trim());
  const why = "This sidecar needs the operator's token. It is kept until this tab is closed.";
  return h(
    "div",
    "card padded stack sign-in",
    h("h1", { tabindex: -1 }, "Sign in"),
    h("p", "muted", why),
    form(send, field("Operator's token", token), h("button", "primary", "Sign in")),
    refused && notice("bad", "That is not an operator's token."),
  );
}

/** @param {string | null} token */
function useToken(token) {
  setToken(token);
  refresh();
}
