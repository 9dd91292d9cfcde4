import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { reloading, update } from "../lib/live.js";
import { remember } from "../lib/route.js";
import { covered } from "../lib/toolsets.js";
import { notice } from "./blocks.js";
import { form } from "./forms.js";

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
  let depth = history.state?.depth ?? 1;
  let shown = unread(toolset);

  async function load(loaded = unread(toolset)) {
    while (loaded.depth < depth && loaded.tokens.size) await readOn(loaded, pages);
    shown = loaded;
    const rank = (/** @type {HTMLElement} */ item) => Number(item.dataset.rank ?? 0);
    const ranked = loaded.items.toSorted((one, other) => rank(other) - rank(one));
    update(list, ranked);
    more.hidden = !loaded.tokens.size;
    nothing.hidden = ranked.length + loaded.tokens.size > 0;
    button.textContent = ranked.length ? "Show more" : "Nothing so far: search further back";
  }

  async function showMore() {
    const before = list.children.length;
    depth = shown.depth + 1;
    remember({ depth });
    await load(shown);
    const first = list.children[before];
    first?.setAttribute("tabindex", "-1");
    if (first instanceof HTMLElement) first.focus();
  }

  return reloading(h("div", "paged", nothing, list, more), load);
}

/** @param {string} toolset */
function unread(toolset) {
  const tokens = new Map(covered(toolset).map((name) => [name, ""]));
  return { items: /** @type {HTMLElement[]} */ ([]), tokens, depth: 0 };
}

/**
 * Asks every toolset that has more, so that a long list in one hides no other.
 * @param {ReturnType<typeof unread>} loaded
 * @param {Pages} pages
 */
async function readOn(loaded, pages) {
  const { items, tokens } = loaded;
  const enough = items.length + ENOUGH;
  for (let requests = 0; requests < MOST_REQUESTS && items.length < enough; requests++) {
    const asked = [...tokens].map(async ([name, token]) => {
      const page = await pages(name, token).catch((error) => {
        if (error.name !== "data_loss") throw error;
        return { items: [passedOver({ id: name, message: error.message })], nextPageToken: "" };
      });
      return { name, ...page };
    });
    for (const page of await Promise.all(asked)) {
      items.push(...page.items);
      if (page.nextPageToken) tokens.set(page.name, page.nextPageToken);
      else tokens.delete(page.name);
    }
  }
  loaded.depth++;
}

/** @param {Damage} damage */
function passedOver({ id, message }) {
  return h("li", {}, notice("bad", h("code", {}, id), ` was passed over: ${message}`));
}

/**
 * @param {{ filter: object, pageSize?: number }} request
 * @param {(entry: Found) => HTMLElement} show
 * @returns {Pages}
 */
export function searched(request, show) {
  return async (toolset, pageToken) => {
    const page = await call("OperatorService/Search", { ...request, toolset, pageToken });
    const found = page.entries.map((entry) => show({ ...entry, toolset }));
    return { ...page, items: [...found, ...page.damaged.map(passedOver)] };
  };
}
