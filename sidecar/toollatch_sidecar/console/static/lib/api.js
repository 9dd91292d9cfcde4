// Calls the sidecar. The token lasts as long as the tab, and travels only in a header.

const TOKEN = "toollatch.token";
const PATIENCE = 30_000; // milliseconds

/**
 * It fails with a `DOMException`, whose name is the Connect protocol's code.
 * @template {keyof Replies} Method
 * @param {Method} method
 * @param {object} request
 * @returns {Promise<Replies[Method]>}
 */
export async function call(method, request) {
  const token = sessionStorage.getItem(TOKEN);
  let response;
  let reply;
  try {
    response = await fetch(`toollatch.v1.${method}`, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        ...(token && { authorization: `Bearer ${token}` }),
      },
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(PATIENCE),
    });
    reply = await response.json();
  } catch {
    throw new DOMException("the sidecar did not answer: check that it is running", "unavailable");
  }
  if (!response.ok) throw new DOMException(reply.message ?? `HTTP ${response.status}`, reply.code);
  return reply;
}

/** @param {unknown} error */
export function needsToken(error) {
  return error instanceof Error && /^(unauthenticated|permission_denied)$/.test(error.name);
}

/**
 * After any other error, a change may have been made all the same.
 * @param {unknown} error
 */
export function changedNothing(error) {
  const refusals = /^(invalid_argument|not_found|failed_precondition|resource_exhausted)$/;
  return needsToken(error) || (error instanceof Error && refusals.test(error.name));
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN);
  else sessionStorage.setItem(TOKEN, token);
}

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
