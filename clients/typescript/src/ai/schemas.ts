// A tool's JSON Schema, as the rules are given it.

import { asSchema, type FlexibleSchema } from "ai";

export interface ToolSchema {
  text: string;
  properties: Record<string, unknown>;
  /** False for a bare `jsonSchema`, such as an MCP tool's, whose input the SDK hands on as it is. */
  validates: boolean;
}

const known = new WeakMap<FlexibleSchema, ToolSchema>();

export async function toolSchema(given: FlexibleSchema): Promise<ToolSchema> {
  if (!known.has(given)) {
    const schema = asSchema(given);
    const json = await schema.jsonSchema;
    // The rules see free text as the argument `input`.
    const whole = json.type === "string" ? { properties: { input: json } } : json;
    known.set(given, {
      text: JSON.stringify(whole),
      properties: json.properties ?? {},
      validates: schema.validate !== undefined,
    });
  }
  return known.get(given)!;
}
