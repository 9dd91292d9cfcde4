// The tools of an MCP client: a call is sent once, and its reply is read by the table.

import { readClientError } from "../adapter/mcp.js";
import type { Guard } from "../guard.js";
import { isObject } from "../json.js";
import type { Run } from "./run.js";
import type { Tool } from "./types.js";

export function isFromMcpClient(tool: Tool): boolean {
  return typeof tool.metadata?.clientName === "string";
}

/**
 * A signal that stops the client's `maxRetries`: a call that got no answer may have had its effect.
 *
 * The signal is all that a tool's caller shares with the client. Each attempt begins by checking
 * it, and the pause before another ends by ceasing to listen to it.
 */
export function sendingOnce(given: AbortSignal | undefined): AbortSignal {
  const signal = AbortSignal.any(given ? [given] : []);
  let state: "unsent" | "sent" | "paused" = "unsent";
  signal.removeEventListener = (...listener: Parameters<AbortSignal["removeEventListener"]>) => {
    if (state === "sent") state = "paused";
    AbortSignal.prototype.removeEventListener.apply(signal, listener);
  };
  signal.throwIfAborted = () => {
    AbortSignal.prototype.throwIfAborted.call(signal);
    if (state === "paused") throw new Error("it got no answer, and toollatch sends a call once");
    state = "sent";
  };
  return signal;
}

export function readError(guard: Guard, name: string, thrown: unknown, run: Run): void {
  if (isObject(thrown) && thrown.name === "MCPClientError")
    readClientError(guard, name, thrown, run.options);
}
