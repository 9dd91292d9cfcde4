// Each view has an address of the form #/VIEW?toolset=NAME&..., which never reaches a server.

export const REFRESH = "toollatch:refresh";
export const ACROSS_TOOLSETS = new Set(["overview", "conversations", "runs", "refusals"]);

/** @returns {Place} its toolset is empty if the address names none */
export function addressed() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const { toolset = "", ...params } = Object.fromEntries(new URLSearchParams(query));
  return { view: view || "overview", toolset, params };
}

/**
 * @param {string} toolset
 * @param {string} view
 * @param {Params} params
 */
export function href(toolset, view, params = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ toolset, ...params })) {
    if (value) query.set(name, value);
  }
  return `#/${view}?${query}`;
}

/** @param {string} address */
export function go(address) {
  if (address === location.hash) refresh();
  else location.hash = address;
}

/**
 * Keeps the operator's place with this entry of the history, for Back and for a reload.
 * @param {{ depth?: number, scroll?: number }} place
 */
export function remember(place) {
  history.replaceState({ ...history.state, ...place }, "");
}

/** Has the view brought up to date. */
export function refresh() {
  dispatchEvent(new Event(REFRESH));
}
