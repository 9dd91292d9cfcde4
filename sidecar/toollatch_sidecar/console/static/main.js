// Shows the view that the address names, and keeps it up to date.

import { hasToken, loadToolsets, needsToken, setToken, toolsets } from "./lib/api.js";
import { h, reloadAll, replace, update } from "./lib/dom.js";
import { ACROSS_TOOLSETS, addressed, REFRESH, remember } from "./lib/route.js";
import { exactly, sentence } from "./lib/words.js";
import { empty, heading, notice, when } from "./parts/blocks.js";
import { toasts } from "./parts/confirm.js";
import { signIn, topBar } from "./parts/frame.js";
import { budgets } from "./views/budgets.js";
import { conversation } from "./views/conversation.js";
import { overview } from "./views/overview.js";
import { rules } from "./views/rules.js";
import { conversations, refusals, runs } from "./views/searches.js";

/** @typedef {"loading" | "shown" | "absent" | "signed out"} State */

const VIEWS = new Map(
  Object.entries({ overview, conversations, conversation, runs, refusals, budgets, rules }),
);
const EVERY = 15_000;
const STALE_AFTER = 25_000; // without an answer

const top = h("header", "top-bar line");
const age = h("div", "age");
const main = h("main", { class: "stack", tabindex: -1 }, age);

/** One stay at one address. Its times are in milliseconds. */
class Visit {
  /** @type {State} */
  state = "loading";
  loaded = Date.now(); // when what it shows was asked for
  answered = this.loaded; // when the sidecar last answered
  due = this.loaded; // when to ask again
  problem = ""; // why the last reload failed, if it did
  work = Promise.resolve(); // its reloads, one after another
}

let current = new Visit();

async function show() {
  const visit = new Visit();
  current = visit;
  const place = addressed();
  const focused = document.activeElement?.id;
  main.ariaBusy = "true";
  showAge();
  const [state, content] = await load(place);
  if (visit !== current) return;

  Object.assign(visit, { state, answered: Date.now(), due: Date.now() + EVERY });
  replace(top, topBar(place, state === "signed out" ? [] : toolsets));
  replace(main, age, content);
  showAge();
  main.ariaBusy = "false";
  const title = main.querySelector("h1");
  document.title = title ? `${title.textContent} · toollatch` : "toollatch";
  scrollTo(0, history.state?.scroll ?? 0);
  const again = focused ? document.getElementById(focused) : null;
  (document.getElementById("token") ?? again ?? title ?? main).focus({ preventScroll: true });
}

/**
 * @param {Place} place its toolset is filled in if the view needs one
 * @returns {Promise<[State, Child | Child[]]>}
 */
async function load(place) {
  try {
    await loadToolsets();
    const [first] = toolsets;
    if (!first) {
      const explanation = "Give toollatch serve a manifest, or register one.";
      return ["absent", empty("No toolsets yet", explanation)];
    }
    if (!ACROSS_TOOLSETS.has(place.view)) {
      place.toolset ||= toolsets.includes("default") ? "default" : first;
    }
    const view = VIEWS.get(place.view);
    if (view) return ["shown", await view(place)];
    return ["absent", empty("There is no such page", "Check the link.")];
  } catch (error) {
    const failure = [heading("This could not be loaded", null), notice("bad", sentence(error))];
    if (!needsToken(error)) return ["absent", failure];
    const refused = hasToken();
    setToken(null);
    return ["signed out", signIn(refused)];
  }
}

/**
 * @param {Visit} visit
 * @param {boolean} asked by the operator, and not by the timer
 */
async function reload(visit, asked) {
  if (visit !== current) return;
  if (visit.state !== "shown") return show();
  const [began, before] = [Date.now(), String(toolsets)];
  visit.due = Number.POSITIVE_INFINITY;
  try {
    await loadToolsets();
    if (String(toolsets) !== before) replace(top, topBar(addressed(), toolsets));
    // A list with the latest first would move under its reader, so it waits to be asked.
    if (asked || visit.problem || !main.querySelector(".latest-first")) {
      await reloadAll();
      visit.loaded = began;
    }
    Object.assign(visit, { answered: Date.now(), problem: "" });
  } catch (error) {
    if (needsToken(error) && visit === current) return show();
    visit.problem = sentence(error);
  }
  visit.due = Date.now() + EVERY;
  showAge();
}

/** @param {boolean} asked */
function queueReload(asked) {
  const visit = current;
  visit.work = visit.work.then(() => reload(visit, asked)); // so that no older answer comes last
}

function showAge() {
  const { state, loaded, answered, problem } = current;
  const time = new Date(loaded).toISOString();
  const stale = state === "shown" && (problem !== "" || Date.now() - answered > STALE_AFTER);
  const cause = problem || "No answer has come since.";
  main.classList.toggle("stale", stale);
  update(age, [
    state === "loading" && h("p", { class: "muted small", role: "status" }, "Loading…"),
    stale
      ? notice("bad", `This is out of date: it is from ${exactly(time)}. ${cause}`)
      : state === "shown" && h("p", "muted small", "Updated ", when(time)),
  ]);
}

document.body.append(top, main, toasts);
history.scrollRestoration = "manual";
for (const type of ["click", "scrollend"]) {
  addEventListener(type, () => current.state === "shown" && remember({ scroll: scrollY }), true);
}
addEventListener("hashchange", () => {
  document.querySelector("dialog")?.close();
  show();
});
addEventListener(REFRESH, () => queueReload(true));
setInterval(() => {
  const waits = current.state === "loading" || current.state === "signed out" || document.hidden;
  if (!waits && Date.now() >= current.due) queueReload(false);
  showAge();
}, 1000);
show();
