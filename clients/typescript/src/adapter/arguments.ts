// A call has two forms: what the model wrote, and the input that the tool's schema made of it.

import { isDeepStrictEqual } from "node:util";
import type { Call } from "../conversation.js";
import { isObject, jsonText } from "../json.js";

type Fields = Record<string, unknown>;
type Parsed = { success: true; value: unknown } | { success: false } | undefined;

/** `parse` runs the schema again, to tell a generated default from a fixed one. */
export async function bothForms(
  text: string,
  input: unknown,
  parse: (written: Fields) => Parsed | PromiseLike<Parsed>,
): Promise<Pick<Call, "arguments" | "validated">> {
  if (!isPlain(input)) return { arguments: text };

  const written = JSON.parse(text || "{}") as Fields;
  const second = fillsIn(input, written) ? await parse(structuredClone(written)) : undefined;
  const lasting = second?.success ? withoutGenerated(input, second.value, written) : input;
  const fields = Object.entries(lasting as Fields).map(([name, value]): [string, unknown] => {
    try {
      jsonText(value);
      return [name, value];
    } catch {
      // Such as a database row that a transform looked up: the model's words stand for it.
      return [name, written[name]];
    }
  });
  return { arguments: text, validated: jsonText(Object.fromEntries(fields)) };
}

/** Whether the schema added a key, at any depth. */
function fillsIn(value: unknown, written: unknown): boolean {
  if (!isNested(value) || !isNested(written)) return false;
  return Object.keys(value).some((key) => !(key in written) || fillsIn(value[key], written[key]));
}

/** A default such as a new id differs in a second parse, and would make every call a new one. */
function withoutGenerated(value: unknown, second: unknown, written: unknown): unknown {
  if (!isNested(value) || !isNested(second) || !isNested(written)) return value;
  const inner = (key: string | number) => withoutGenerated(value[key], second[key], written[key]);
  if (Array.isArray(value)) return value.map((_, index) => inner(index));
  const generated = (key: string) =>
    !(key in written) && key in second && !isDeepStrictEqual(value[key], second[key]);
  return Object.fromEntries(
    Object.keys(value)
      .filter((key) => !generated(key))
      .map((key) => [key, inner(key)]),
  );
}

export function isPlain(value: unknown): value is Fields {
  return isObject(value) && Object.getPrototypeOf(value) === Object.prototype;
}

function isNested(value: unknown): value is Fields {
  return isPlain(value) || Array.isArray(value);
}
