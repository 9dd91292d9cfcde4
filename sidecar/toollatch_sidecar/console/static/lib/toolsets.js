// The sidecar's toolsets, and the conversations in them.

import { call } from "./api.js";

/** @type {string[]} */
export let toolsets = [];

export async function loadToolsets() {
  ({ toolsets } = await call("OperatorService/ListToolsets", {}));
}

/** @param {string} chosen empty for all of them */
export function covered(chosen) {
  return chosen ? [chosen] : toolsets;
}

/**
 * @param {string} toolset
 * @param {string} prefix
 */
export async function firstStartingWith(toolset, prefix) {
  const request = { toolset, prefix, pageSize: 1 };
  return (await call("OperatorService/ListConversations", request)).conversations[0];
}

/**
 * Pasted text often has a space at one end, but so may a real id.
 * @param {string} toolset
 * @param {string} typed an id, or the start of one
 */
export async function intendedId(toolset, typed) {
  return typed !== typed.trim() && (await firstStartingWith(toolset, typed)) ? typed : typed.trim();
}
