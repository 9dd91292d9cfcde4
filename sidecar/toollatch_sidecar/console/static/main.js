// Shows the view that the address names.

import { call, needsToken, setToken } from "./lib/api.js";
import { h, replace } from "./lib/dom.js";
import { addressed, REFRESH } from "./lib/route.js";
import { empty, failure, loading } from "./parts/blocks.js";
import { toasts } from "./parts/confirm.js";
import { applyTheme, sidebar } from "./parts/sidebar.js";
import { budgets } from "./views/budgets.js";
import { conversation } from "./views/conversation.js";
import { conversations } from "./views/conversations.js";
import { overview } from "./views/overview.js";
import { refusals } from "./views/refusals.js";
import { rules } from "./views/rules.js";
import { runs } from "./views/runs.js";
import { signIn } from "./views/sign_in.js";

/** @import { Child } from "./lib/dom.js" */
/** @import { Place } from "./lib/route.js" */

const VIEWS = new Map(
  Object.entries({ overview, conversations, conversation, runs, refusals, budgets, rules }),
);
const PATIENCE = 250; // milliseconds for which the old view stays while the new one loads
const OVERVIEW_EVERY = 30_000;

const side = h("header", "sidebar");
const main = h("main", { tabindex: -1 });
/** @type {string[]} */
let toolsets = [];
let latest = 0;

/** @param {"opened" | "moved" | "refreshed" | "timer"} cause */
async function show(cause) {
  const mine = ++latest;
  const place = addressed();
  const focused = document.activeElement?.id;
  const slow = setTimeout(() => {
    if (mine === latest && (cause === "opened" || cause === "moved")) replace(main, loading());
  }, PATIENCE);
  main.ariaBusy = String(cause !== "timer");
  const content = await load(place);
  clearTimeout(slow);
  if (mine !== latest || (cause === "timer" && isInUse())) return;

  replace(side, sidebar(place, toolsets));
  replace(main, content);
  main.ariaBusy = "false";
  const title = main.querySelector("h1");
  document.title = title ? `${title.textContent} · toollatch` : "toollatch";
  if (cause === "moved") scrollTo(0, 0);
  const again = focused ? document.getElementById(focused) : null;
  const start = cause === "opened" || cause === "timer" ? null : (title ?? main);
  (document.getElementById("token") ?? again ?? start)?.focus({ preventScroll: true });
}

/**
 * @param {Place} place its toolset is filled in if it is empty
 * @returns {Promise<Child | Child[]>}
 */
async function load(place) {
  try {
    ({ toolsets } = await call("OperatorService/ListToolsets", {}));
    place.toolset ||= toolsets.includes("default") ? "default" : (toolsets[0] ?? "");
    if (!place.toolset) {
      return empty("rules", "No toolsets yet", "Give toollatch serve a manifest, or register one.");
    }
    const view = VIEWS.get(place.view);
    return view ? await view(place) : empty("search", "There is no such page", "Check the link.");
  } catch (error) {
    if (!needsToken(error)) return failure(error);
    setToken(null);
    toolsets = [];
    return signIn();
  }
}

/** Whether a redraw would take something from under the operator's hands. */
function isInUse() {
  const held = document.querySelector("dialog, :is(main, .sidebar) :focus-visible:not(h1)");
  return held !== null || getSelection()?.isCollapsed === false;
}

applyTheme();
const skip = h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content");
document.body.append(skip, side, main, toasts);
addEventListener("hashchange", () => {
  document.querySelector("dialog")?.close();
  show("moved");
});
addEventListener(REFRESH, () => show("refreshed"));
setInterval(() => {
  const idle = !(document.hidden || main.ariaBusy === "true" || isInUse());
  if (idle && addressed().view === "overview") show("timer");
}, OVERVIEW_EVERY);
show("opened");
