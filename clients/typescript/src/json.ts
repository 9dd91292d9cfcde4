// JSON.stringify throws on a bigint, and writes NaN as null and every Map as {}. Calls that differ
// must not be written alike.

import { InvalidArgument } from "./errors.js";

/** An object, or its JSON text, which is sent exactly as it is. */
export type JsonObject = string | object;

const MAX_NESTING = 128;

export function objectText(value: JsonObject | undefined): string {
  if (value === undefined) return "";
  if (typeof value !== "string") return jsonText(value);
  if (value.isWellFormed()) return value;
  // UTF-8 cannot hold half of a surrogate pair, but JSON can.
  return value.replace(/\p{Surrogate}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
}

/** With `sorted`, objects that differ only in the order of their keys get the same text. */
export function jsonText(value: unknown, sorted = false, depth = 0): string {
  if (value === null || value === undefined) return "null";
  if (typeof value === "string" || typeof value === "boolean") return JSON.stringify(value);
  if (typeof value === "bigint" || (typeof value === "number" && Number.isFinite(value))) {
    return String(value);
  }
  if (typeof value !== "object") {
    throw new InvalidArgument(`JSON cannot hold this ${typeof value}`);
  }
  if (depth > MAX_NESTING) throw new InvalidArgument("a value holds itself, or is nested too deep");

  const inner = (item: unknown) => jsonText(item, sorted, depth + 1);
  if ("toJSON" in value && typeof value.toJSON === "function") {
    return inner((value as { toJSON(): unknown }).toJSON());
  }
  if (Array.isArray(value) || value instanceof Uint8Array) {
    return `[${Array.from(value, inner).join()}]`;
  }
  if (value instanceof Set) return `[${Array.from(value, inner).sort().join()}]`;
  const fields = entriesOf(value)
    .filter(([, item]) => item !== undefined)
    .map(
      ([key, item]) =>
        `${JSON.stringify(typeof key === "string" ? key : inner(key))}:${inner(item)}`,
    );
  return `{${(sorted ? fields.sort() : fields).join()}}`;
}

function entriesOf(value: object): [unknown, unknown][] {
  if (value instanceof Map) return [...value];
  const entries = Object.entries(value);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (entries.length === 0 && prototype && Object.getPrototypeOf(prototype)) {
    throw new InvalidArgument(`JSON cannot hold this ${value.constructor.name}: give it a toJSON`);
  }
  return entries;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
