// Tells a guard what an MCP server's reply means.

import type { Guard, GuardOptions } from "../guard.js";
import { isObject } from "../json.js";
import { endingOf, textsIn } from "./outcomes.js";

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

/** A JSON-RPC error, or one of the client's own. Neither is the tool's own word. */
export function readClientError(
  guard: Guard,
  name: string,
  thrown: Record<string, unknown>,
  { isCleanFailure }: GuardOptions,
): void {
  const error = { code: thrown.code, message: String(thrown.message), data: thrown.data };
  if (endingOf(name, { error }) === "failed") guard.fail();
  else if (isCleanFailure?.(thrown) !== true) guard.doubt();
}

/** MCP's Python SDK puts what is not an object into one, but not in the text. */
function unwrapped(structured: unknown, text: string): unknown {
  const wrapped = isObject(structured) && Object.keys(structured).join() === "result";
  return wrapped && !/^\s*\{\s*"result"\s*:/.test(text) ? structured.result : structured;
}
