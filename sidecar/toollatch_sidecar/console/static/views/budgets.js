// A toolset's limits, and what is used of each.

import { call } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { card, empty, heading } from "../parts/blocks.js";
import { budget, limitInWords } from "../parts/budget.js";
import { field, form, input } from "../parts/forms.js";
import { paged } from "../parts/paging.js";

/** @import { Place } from "../lib/route.js" */
/** @import { Pages } from "../parts/paging.js" */

/** @param {Place} place */
export async function budgets({ toolset, params }) {
  const { limits } = await call("OperatorService/Explain", { toolset });
  const top = heading("Budgets", "What is used of each limit");
  const chosen =
    limits.find(({ name }) => name === params.limit) ?? limits.find(isShared) ?? limits[0];
  if (!chosen) {
    const explanation = "Give a tool limits in the manifest to cap a count or a sum.";
    return [top, h("div", "card", empty("budgets", "This toolset has no limits", explanation))];
  }
  const links = limits.map((one) => {
    const link = {
      href: href(toolset, "budgets", { limit: one.name }),
      "aria-current": one === chosen && "true",
    };
    const words = h("span", "muted small", limitInWords(one));
    return h("li", {}, h("a", link, h("strong", "id", one.name), words));
  });
  return [
    top,
    h(
      "div",
      "columns with-index",
      card("Limits", null, h("ul", "index", links)),
      h(
        "div",
        "stack",
        (chosen.limit.per.length > 0 || !isShared(chosen)) && lookUp(toolset, chosen),
        isShared(chosen) && card("Counts in use", chosen.name, await inUse(toolset, chosen)),
      ),
    ),
  ];
}

/** @param {NamedLimit} named */
function isShared({ limit }) {
  return limit.scope === "SCOPE_TOOLSET";
}

/**
 * The values stay out of the address: they are stored nowhere in clear, not even in a history.
 * @param {string} toolset
 * @param {NamedLimit} named
 */
function lookUp(toolset, named) {
  const { per } = named.limit;
  const found = h("ul", { class: "items", "aria-live": "polite" });
  const search = form(
    async (values) => {
      replace(found);
      const given = per.map((_, n) => values[`per-${n}`]);
      const count = { limit: named.name, per: given, conversation: values.conversation };
      const { counts } = await call("OperatorService/Usage", { toolset, count });
      replace(
        found,
        counts.map((use) => budget(toolset, use, count)),
      );
    },
    !isShared(named) && field("Conversation", input("conversation", { required: true })),
    per.map((expression, n) => field(expression, input(`per-${n}`, { required: true }))),
    h("button", "primary", "Look up"),
  );
  search.className = "filters padded";
  return card(
    "Find a count",
    per.length > 0 && "Only a fingerprint of each value is stored",
    search,
    found,
  );
}

/**
 * @param {string} toolset
 * @param {NamedLimit} named
 */
function inUse(toolset, { name }) {
  /** @type {Pages} */
  const pages = async (pageToken) => {
    const page = await call("OperatorService/Usage", {
      toolset,
      count: { limit: name },
      pageToken,
    });
    return { items: page.counts.map((use) => budget(toolset, use)), token: page.nextPageToken };
  };
  const nothing = empty(
    "check",
    "Nothing is used",
    "A count appears with the first call that takes from it.",
  );
  return paged(pages, nothing, h("ul", "items"));
}
