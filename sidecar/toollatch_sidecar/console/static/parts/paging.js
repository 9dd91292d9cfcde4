import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { notice } from "./blocks.js";
import { form } from "./forms.js";

/** @typedef {{ items: HTMLElement[], token: string, damaged?: Damage[] }} Page */
/** @typedef {(token: string) => Promise<Page>} Pages */

const ENOUGH = 10; // items, short of which the next page is fetched unasked
const MOST_REQUESTS = 8;

/**
 * Loads the first page of a list, and adds a button for the next.
 * @param {Pages} pages
 * @param {HTMLElement} nothing shown if there are no items at all
 * @param {HTMLElement} list takes the items
 * @param {HTMLElement} whole the list, or what holds it
 */
export async function paged(pages, nothing, list, whole = list) {
  const button = h("button");
  const more = form(async () => (await load())?.focus(), button);
  const element = h("div", "paged", whole, more);
  let token = "";

  async function load() {
    const before = list.children.length;
    for (let requests = 0; requests < MOST_REQUESTS; requests++) {
      const page = await pages(token);
      list.append(...page.items);
      for (const { id, message } of page.damaged ?? []) {
        more.before(notice("bad", h("code", {}, id), ` was passed over: ${message}`));
      }
      token = page.token;
      if (!token || list.children.length - before >= ENOUGH) break;
    }
    whole.hidden = !list.children.length;
    more.hidden = !token;
    button.textContent = whole.hidden ? "Nothing so far: search further back" : "Show more";
    if (whole.hidden && more.hidden) element.prepend(nothing);
    const first = list.children[before];
    if (!(first instanceof HTMLElement)) return null;
    first.tabIndex = -1;
    return first;
  }

  await load();
  return element;
}

/**
 * @param {{ toolset: string, filter: object, pageSize?: number }} request
 * @param {(entry: Entry) => HTMLElement} show
 * @returns {Pages}
 */
export function searched(request, show) {
  return async (pageToken) => {
    const page = await call("OperatorService/Search", { ...request, pageToken });
    return { items: page.entries.map(show), token: page.nextPageToken, damaged: page.damaged };
  };
}
