// A call as the tool's function will get it.

import type { ClientTool } from "@langchain/core/tools";
import { toJsonSchema, Validator } from "@langchain/core/utils/json_schema";
import { interopSafeParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { bothForms } from "../adapter/arguments.js";
import { convert } from "../adapter/schemas.js";
import type { Call } from "../conversation.js";
import { messageOf } from "../errors.js";
import { isObject, jsonText } from "../json.js";

const schemaTexts = new WeakMap<object, string>();

/** Only a server validates by a bare JSON Schema, and the key would not reach it. */
export function mayBeRemote(tool: ClientTool): boolean {
  return !isInteropZodSchema(tool.schema);
}

/**
 * Gives the call, or what is wrong with its arguments. They are checked before admission, since
 * afterwards the schema's error could not be told from one that the tool threw.
 */
export async function callOf(
  tool: ClientTool,
  args: Record<string, unknown>,
): Promise<Call | string> {
  const schema: unknown = tool.schema ?? {};
  const call = { tool: tool.name, arguments: jsonText(args), schema: textOf(schema as object) };
  if (isInteropZodSchema(schema)) {
    const parse = (written: object) =>
      interopSafeParseAsync(schema, written).then(
        ({ success, data, error }) => ({
          success,
          value: data as unknown,
          error: error as unknown,
        }),
        (error: unknown) => ({ success: false, value: undefined, error }),
      );
    const parsed = await parse(structuredClone(args)); // a schema may change its input
    if (!parsed.success) return messageOf(parsed.error);
    return { ...call, ...(await bothForms(call.arguments, parsed.value, parse)), sendsKey: true };
  }
  const json = JSON.parse(call.schema) as Record<string, unknown>;
  const { valid, errors } = new Validator(json, "2019-09").validate(args);
  if (!valid) return errors.map(({ error }) => error).join(" ");
  const validated = convert(args, isObject(json.properties) ? json.properties : {});
  return { ...call, validated, sendsKey: false };
}

/** The same for the same arguments in any order. */
export function callName(call: Call, args: Record<string, unknown>): string {
  return jsonText([call.tool, args], true);
}

function textOf(schema: object): string {
  if (!schemaTexts.has(schema)) schemaTexts.set(schema, JSON.stringify(toJsonSchema(schema)));
  return schemaTexts.get(schema)!;
}
