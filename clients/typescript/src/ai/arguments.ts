import { asSchema, type FlexibleSchema } from "ai";
import { bothForms, isPlain } from "../adapter/arguments.js";
import { convert } from "../adapter/schemas.js";
import type { Call } from "../conversation.js";
import { isObject, jsonText } from "../json.js";
import { toolSchema } from "./schemas.js";
import type { Repair, WrittenCall } from "./types.js";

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
  const converted = !known.validates &&
    isPlain(input) && { validated: convert(input, known.properties) };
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
  return bothForms(text, input, (written) => asSchema(schema).validate?.(written));
}
