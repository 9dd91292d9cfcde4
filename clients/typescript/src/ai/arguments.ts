// A call has two forms: the model's own text, and the input that the tool's schema made of it.

import type { Call } from "../conversation.js";
import { isObject, jsonText } from "../json.js";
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

export function callOf(tool: string, input: unknown, written: string | undefined): Call {
  if (written !== undefined && !/^(\{|$)/.test(written)) {
    // The rules take an object, and a custom tool takes free text.
    return { tool, arguments: `{"input":${written}}` };
  }
  const isFields = isObject(input) && Object.getPrototypeOf(input) === Object.prototype;
  if (written === undefined)
    return { tool, arguments: jsonText(isObject(input) ? input : { input }) };
  return {
    tool,
    arguments: written,
    validated: isFields ? validatedText(input, written) : undefined,
  };
}

function validatedText(input: object, written: string): string {
  const fields = Object.entries(input).map(([name, value]): [string, unknown] => {
    try {
      jsonText(value);
      return [name, value];
    } catch {
      // Such as a database row that a transform looked up: the model's words stand for it.
      return [name, (JSON.parse(written || "{}") as Record<string, unknown>)[name]];
    }
  });
  return jsonText(Object.fromEntries(fields));
}
