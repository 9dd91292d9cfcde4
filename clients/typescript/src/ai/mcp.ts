// The tools of an MCP client: a call is sent once, and its reply is read by the table.

import type { Guard } from "../guard.js";
import { isObject } from "../json.js";
import { endingOf, textsIn } from "./outcomes.js";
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

/** An MCP server's tool returns its errors, and wraps its result in content blocks. */
export function readResult(guard: Guard, name: string, output: unknown): void {
  if (!isObject(output) || !Array.isArray(output.content)) return;
  const texts = textsIn(output.content);
  const text = texts.length > 0 && texts.length === output.content.length ? texts.join("\n") : null;
  guard.result = unwrapped(output.structuredContent, text ?? "") ?? text ?? undefined;
  const ending = endingOf(name, { result: output });
  if (ending === "failed") guard.fail();
  else if (ending !== "succeeded") guard.doubt({ toolError: ending === "error" });
}

/** The client throws a JSON-RPC error, or one of its own. Neither is the tool's own word. */
export function readError(guard: Guard, name: string, thrown: unknown, run: Run): void {
  if (!isObject(thrown) || thrown.name !== "MCPClientError") return;
  const error = { code: thrown.code, message: String(thrown.message), data: thrown.data };
  if (endingOf(name, { error }) === "failed") guard.fail();
  else if (run.options.isCleanFailure?.(thrown) !== true) guard.doubt();
}

/** MCP's Python SDK puts what is not an object into one, but not in the text. */
function unwrapped(structured: unknown, text: string): unknown {
  const wrapped = isObject(structured) && Object.keys(structured).join() === "result";
  return wrapped && !/^\s*\{\s*"result"\s*:/.test(text) ? structured.result : structured;
}
