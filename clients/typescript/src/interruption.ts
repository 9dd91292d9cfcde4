// Which errors are no word from the tool: it may have had its effect, whatever a `failsWhen` says.

import { isObject } from "./json.js";

const MAX_CAUSES = 8;
const KIND = /abort|cancel|timed?_?out|conn|socket|network|stream|unavailable/i;
// Many libraries, such as MCP's and gRPC's, have one class for all their errors.
const WORDS =
  /timed out|timeout|deadline.exceeded|connection (closed|lost|reset|dropped)|ECONNRESET|socket|transport|fetch failed|aborted/i;
// The tool's own code broke, as on an answer that was cut short.
const BUGS = [TypeError, SyntaxError, RangeError, ReferenceError];

function saysNoAnswer(text: unknown): boolean {
  return typeof text === "string" && WORDS.test(text);
}

export function isInterruption(error: unknown, depth = 0): boolean {
  if (!isObject(error)) return saysNoAnswer(error);
  const causes = Array.isArray(error.errors) ? (error.errors as unknown[]) : [];
  return (
    depth > MAX_CAUSES ||
    "syscall" in error ||
    typeof error.signal === "string" || // a command that was killed
    KIND.test([error.name, error.code, error.constructor?.name].join(" ")) ||
    saysNoAnswer(error.message) ||
    BUGS.some((bug) => error instanceof bug) ||
    [error.cause, ...causes].some((cause) => isInterruption(cause, depth + 1))
  );
}
