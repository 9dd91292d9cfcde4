import { call, covered } from "../lib/api.js";
import { h, reloading, update } from "../lib/dom.js";
import { remember } from "../lib/route.js";
import { notice } from "./blocks.js";
import { form } from "./forms.js";

const ENOUGH = 10; // items, short of which the next page is fetched unasked
const MOST_REQUESTS = 8;

/**
 * A list with a button for more. It is as long as before after a reload, and after Back.
 * @template {PagedMethod} Method
 * @param {string} chosen a toolset, or empty for all of them
 * @param {Method} method
 * @param {object} request
 * @param {HTMLElement} nothing shown if there are no items at all
 * @param {(page: Replies[Method] & { toolset: string }) => HTMLElement[]} itemsOf an item with a
 *   higher `data-rank` goes further up
 */
export function paged(chosen, method, request, nothing, itemsOf) {
  const list = h("ul", "items");
  const button = h("button");
  const more = form(showMore, button);
  let depth = history.state?.depth ?? 1;
  let shown = unread();

  function unread() {
    const tokens = new Map(covered(chosen).map((toolset) => [toolset, ""]));
    return { items: /** @type {HTMLElement[]} */ ([]), tokens, depth: 0 };
  }

  /** Asks every toolset that has more, so that a long list in one hides no other. */
  async function readOn({ items, tokens } = shown) {
    const asked = [...tokens].map(async ([toolset, pageToken]) => {
      try {
        const page = await call(method, { ...request, toolset, pageToken });
        const found = [...itemsOf({ ...page, toolset }), ...(page.damaged ?? []).map(passedOver)];
        return { toolset, found, token: page.nextPageToken };
      } catch (error) {
        if (!(error instanceof Error && error.name === "data_loss")) throw error;
        return { toolset, found: [passedOver({ id: toolset, message: error.message })] };
      }
    });
    for (const { toolset, found, token } of await Promise.all(asked)) {
      items.push(...found);
      if (token) tokens.set(toolset, token);
      else tokens.delete(toolset);
    }
  }

  async function load(loaded = unread()) {
    for (; loaded.depth < depth && loaded.tokens.size; loaded.depth++) {
      const enough = loaded.items.length + ENOUGH;
      for (let n = 0; n < MOST_REQUESTS && loaded.items.length < enough; n++) await readOn(loaded);
    }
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

/** @param {Damage} damage */
function passedOver({ id, message }) {
  return h("li", {}, notice("bad", h("code", {}, id), ` was passed over: ${message}`));
}
