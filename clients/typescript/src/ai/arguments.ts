// A call has two forms: the model's own text, and the input that the tool's schema made of it.

import { isDeepStrictEqual } from "node:util";
import { asSchema, type FlexibleSchema } from "ai";
import type { Call } from "../conversation.js";
import { isObject, jsonText } from "../json.js";
import { convert, toolSchema } from "./schemas.js";
import type { Repair, WrittenCall } from "./types.js";

type Fields = Record<string, unknown>;

/** The text of each call in the model's latest answer. The SDK keeps only what it parses. */
export class WrittenCalls {
  readonly #byId = new Map<string, WrittenCall | undefined>();

  add(call: WrittenCall): void {
    const earlier = this.#byId.get(call.toolCallId);
    const same = earlier?.input === call.input && earlier.toolName === call.toolName;
    // Some providers repeat ids. One call's text must never stand for another's.
    this.#byId.set(call.toolCallId, same || !this.#byId.has(call.toolCallId) ? call : undefined);
  }

  of(tool: string, id: string): string | undefined {
    const call = this.#byId.get(id);
    return call?.toolName === tool ? call.input.trim() : undefined;
  }

  clear(): void {
    this.#byId.clear();
  }

  repairedBy(repair: Repair): Repair {
    return async (failure) => {
      const repaired = await repair(failure);
      const { toolCallId } = failure.toolCall;
      if (this.#byId.get(toolCallId)) this.#byId.delete(toolCallId);
      if (repaired) this.add(repaired);
      return repaired;
    };
  }
}

export async function callOf(
  tool: string,
  schema: FlexibleSchema | undefined,
  input: unknown,
  text: string | undefined,
): Promise<Call> {
  const call = { tool, ...(await formsOf(schema, input, text)) };
  if (!schema) return call;
  const known = await toolSchema(schema);
  const converted = !known.validates && isPlain(input) && { validated: convert(input, known) };
  return { ...call, ...converted, schema: known.text };
}

async function formsOf(
  schema: FlexibleSchema | undefined,
  input: unknown,
  text: string | undefined,
): Promise<Pick<Call, "arguments" | "validated">> {
  // The rules take an object, and a custom tool takes free text.
  if (text === undefined) return { arguments: jsonText(isObject(input) ? input : { input }) };
  if (text && !text.startsWith("{")) return { arguments: `{"input":${text}}` };
  if (!isPlain(input)) return { arguments: text };

  const written = JSON.parse(text || "{}") as Fields;
  const second = fillsIn(input, written)
    ? await asSchema(schema).validate?.(structuredClone(written))
    : undefined;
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

function isPlain(value: unknown): value is Fields {
  return isObject(value) && Object.getPrototypeOf(value) === Object.prototype;
}

function isNested(value: unknown): value is Fields {
  return isPlain(value) || Array.isArray(value);
}
