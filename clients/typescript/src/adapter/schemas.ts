// What a server that validates by a JSON Schema makes of a call.

import { isObject, jsonText } from "../json.js";

/**
 * Fills in defaults, and reads JSON text as the list or object that is asked for, as servers do.
 * The rules themselves read text as a number where no string is declared.
 */
export function convert(
  input: Record<string, unknown>,
  properties: Record<string, unknown>,
): string {
  const fields = new Map<string, string>();
  for (const [name, property] of Object.entries(properties)) {
    if (isObject(property) && "default" in property) fields.set(name, jsonText(property.default));
  }
  for (const [name, value] of Object.entries(input)) {
    // The text goes in unparsed, so that no long integer in it is rounded.
    const parses = holdsContainer(value) && asksForContainer(properties[name]);
    fields.set(name, parses ? value : jsonText(value));
  }
  return `{${Array.from(fields, ([name, text]) => `${JSON.stringify(name)}:${text}`).join()}}`;
}

function holdsContainer(value: unknown): value is string {
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) && JSON.parse(value) !== null;
  } catch {
    return false;
  }
}

function asksForContainer(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  const types = [schema.type].flat();
  const parts = [schema.anyOf, schema.oneOf, schema.allOf].flat();
  return (
    "$ref" in schema ||
    types.includes("array") ||
    types.includes("object") ||
    parts.some(asksForContainer)
  );
}
