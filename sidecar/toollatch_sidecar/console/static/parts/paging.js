import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { reloading, update } from "../lib/live.js";
import { remember } from "../lib/route.js";
import { covered } from "../lib/toolsets.js";
import { notice } from "./blocks.js";
import { form } from "./forms.js";

/** @typedef {Paged & { items: HTMLElement[], damaged?: Damage[] }} Page */
/** @typedef {(toolset: string, token: string) => Promise<Page>} Pages */
/** @typedef {{ items: HTMLElement[], damaged: Damage[], tokens: Map<string, string>, depth: number }} Loaded */

const ENOUGH = 10; // items, short of which the next page is fetched unasked
const MOST_REQUESTS = 8;

/**
 * A list with a button for more. It is as long as before after a reload, and after Back.
 * @param {string} toolset empty for all of them
 * @param {Pages} pages an item with a higher `data-rank` goes further up
 * @param {HTMLElement} nothing shown if there are no items at all
 */
export function paged(toolset, pages, nothing) {
  const list = h("ul", "items");
  const button = h("button");
  const more = form(showMore, button);
  const problems = h("div", "contents");
  let depth = history.state?.depth ?? 1;
  let loaded = unread(toolset);

  /** @param {Loaded} some */
  async function load(some) {
    while (some.depth < depth && some.tokens.size) await readOn(some, pages);
    loaded = some;
    const rank = (/** @type {HTMLElement} */ item) => Number(item.dataset.rank ?? 0);
    const ranked = some.items.toSorted((one, other) => rank(other) - rank(one));
    update(list, ranked);
    update(problems, some.damaged.map(damageNotice));
    more.hidden = !some.tokens.size;
    nothing.hidden = ranked.length + some.damaged.length + some.tokens.size > 0;
    button.textContent = ranked.length ? "Show more" : "Nothing so far: search further back";
  }

  async function showMore() {
    const before = list.children.length;
    depth = loaded.depth + 1;
    remember({ depth });
    await load(loaded);
    const first = list.children[before];
    first?.setAttribute("tabindex", "-1");
    if (first instanceof HTMLElement) first.focus();
  }

  return reloading(h("div", "paged", nothing, list, problems, more), () => load(unread(toolset)));
}

/** @param {Damage} damage */
function damageNotice({ id, message }) {
  return notice("bad", h("code", {}, id), ` was passed over: ${message}`);
}

/**
 * @param {string} toolset
 * @returns {Loaded}
 */
function unread(toolset) {
  const tokens = new Map(covered(toolset).map((name) => [name, ""]));
  return { items: [], damaged: [], tokens, depth: 0 };
}

/**
 * Asks every toolset that has more, so that a long list in one hides no other.
 * @param {Loaded} loaded
 * @param {Pages} pages
 */
async function readOn(loaded, pages) {
  const { items, damaged, tokens } = loaded;
  const enough = items.length + ENOUGH;
  for (let requests = 0; requests < MOST_REQUESTS && items.length < enough; requests++) {
    const asked = [...tokens].map(async ([name, token]) => ({
      name,
      ...(await pages(name, token).catch((error) => passOver(name, error))),
    }));
    for (const page of await Promise.all(asked)) {
      items.push(...page.items);
      damaged.push(...(page.damaged ?? []));
      if (page.nextPageToken) tokens.set(page.name, page.nextPageToken);
      else tokens.delete(page.name);
    }
  }
  loaded.depth++;
}

/**
 * @param {string} toolset
 * @param {unknown} error
 * @returns {Page}
 */
function passOver(toolset, error) {
  if (!(error instanceof Error && error.name === "data_loss")) throw error;
  return { items: [], nextPageToken: "", damaged: [{ id: toolset, message: error.message }] };
}

/**
 * @param {{ filter: object, pageSize?: number }} request
 * @param {(entry: Found) => HTMLElement} show
 * @returns {Pages}
 */
export function searched(request, show) {
  return async (toolset, pageToken) => {
    const page = await call("OperatorService/Search", { ...request, toolset, pageToken });
    return { ...page, items: page.entries.map((entry) => show({ ...entry, toolset })) };
  };
}
