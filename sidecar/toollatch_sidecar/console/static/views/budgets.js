// A toolset's limits, and what is used of each.

import { call, intendedId } from "../lib/api.js";
import { h, reloading, update } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { card, empty, heading, notice } from "../parts/blocks.js";
import { budget } from "../parts/budget.js";
import { field, form, input } from "../parts/forms.js";
import { paged } from "../parts/paging.js";

/** @param {Place} place */
export async function budgets({ toolset, params }) {
  const { limits } = await call("OperatorService/Explain", { toolset });
  const top = heading("Budgets", "What is used of each limit");
  const chosen =
    limits.find(({ name }) => name === params.limit) ?? limits.find(isShared) ?? limits[0];
  if (!chosen) {
    const explanation = "Give a tool limits in the manifest to cap a count or a sum.";
    return [top, h("div", "card", empty("This toolset has no limits", explanation))];
  }
  const named = chosen.name === params.limit ? params : {};
  const [found, used] = await Promise.all([
    (chosen.limit.per.length > 0 || !isShared(chosen)) && lookUp(toolset, chosen, named),
    isShared(chosen) && inUse(toolset, chosen),
  ]);
  const links = limits.map((one) => {
    const address = href(toolset, "budgets", { limit: one.name });
    const link = { class: "rows", href: address, "aria-current": one === chosen && "true" };
    return h("a", link, h("strong", "id", one.name), h("span", "muted small", one.words));
  });
  const index = h("nav", { class: "rows padded", "aria-label": "Limits" }, links);
  const counts = h("div", "stack", found, used);
  return [top, h("div", "columns with-index", card("Limits", null, index), counts)];
}

/** @param {NamedLimit} named */
function isShared({ limit }) {
  return limit.scope === "SCOPE_TOOLSET";
}

/**
 * The values stay out of the address: they are stored nowhere in clear, not even in a history.
 * @param {string} toolset
 * @param {NamedLimit} named
 * @param {Params} params a refusal's link names a count
 */
async function lookUp(toolset, named, params) {
  const [limit, per] = [named.name, named.limit.per];
  const conversation = isShared(named) ? undefined : params.conversation;
  /** @type {CountKey[]} */
  let keys = params.count ? [{ limit, id: params.count, conversation }] : [];
  const found = h("ul", { class: "items", "aria-live": "polite" });
  const show = async () => update(found, await countsOf(toolset, keys, per));
  const search = form(
    async (values) => {
      const typed = per.map((_, n) => values[`per-${n}`] ?? "");
      const trimmed = typed.map((value) => value.trim());
      const conversation = values.conversation && (await intendedId(toolset, values.conversation));
      const spellings = String(typed) === String(trimmed) ? [typed] : [typed, trimmed];
      keys = spellings.map((per) => ({ limit, per, conversation }));
      update(found, []);
      await show();
    },
    !isShared(named) &&
      field("Conversation", input("conversation", { required: true, value: conversation })),
    per.map((expression, n) => field(expression, input(`per-${n}`, { required: true }))),
    h("button", "primary", "Look up"),
  );
  search.className = "filters line padded";
  const aside = per.length > 0 && "Only a fingerprint of each value is stored";
  return card("Find a count", aside, search, await reloading(found, show));
}

/**
 * @param {string} toolset
 * @param {CountKey[]} keys
 * @param {string[]} names of their values
 */
async function countsOf(toolset, keys, names) {
  const items = [];
  for (const count of keys) {
    const [use] = (await call("OperatorService/Usage", { toolset, count })).counts;
    const typed = count.per?.map((value, n) => ({
      name: names[n] ?? "",
      value: JSON.stringify(value),
    }));
    const exists = use && (count.id || use.used !== "0" || use.lastFree || use.damage);
    if (exists) items.push(budget(toolset, use, count, typed));
  }
  if (items.length || !keys.length) return items;
  return [h("li", {}, notice("doubt", "There is no count for that exact value. Capitals matter."))];
}

/**
 * @param {string} toolset
 * @param {NamedLimit} named
 */
async function inUse(toolset, { name }) {
  const request = { count: { limit: name }, withFreed: true, pageSize: 500 };
  const nothing = empty("Nothing is used", "A count appears with its first call.");
  const counts = await paged(toolset, "OperatorService/Usage", request, nothing, (page) =>
    page.counts.map((use) => budget(toolset, use)),
  );
  return card("Counts in use or freed", "The fullest first, of those that are loaded", counts);
}
