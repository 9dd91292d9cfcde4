// Takes tools out of a list, wherever its provider nests them. What was given is not changed.

import { InvalidArgument } from "./errors.js";
import { isObject } from "./json.js";
import type { Listing } from "./listing.js";

type Fields = Record<string, unknown>;
type Names = Pick<Listing, "has">;

const WRAPPERS = ["function", "custom", "toolSpec", "systemTool"];
const UNNAMED_TYPES = ["function", "custom", "namespace"];
const DECLARATIONS = /^function_?declarations$/i;

export function visible(tools: object, listing: Names): object {
  if (Array.isArray(tools)) return visibleIn(tools, listing);
  const fields = tools as Fields;
  if (Symbol.iterator in tools || Array.isArray(fields.tools) || nameOf(fields) !== undefined) {
    throw new InvalidArgument("give an array of tools, or an object that maps names to tools");
  }
  return Object.fromEntries(Object.entries(tools).filter(([name]) => listing.has(name)));
}

function visibleIn(tools: unknown[], listing: Names): unknown[] {
  const shown: unknown[] = [];
  for (const tool of tools) {
    const name = nameOf(tool);
    if (isObject(tool) && tool.type === "namespace" && Array.isArray(tool.tools)) {
      const members = visibleIn(tool.tools, listing);
      if (members.length > 0) shown.push({ ...tool, tools: members });
    } else if (name !== undefined) {
      if (listing.has(name)) shown.push(tool);
    } else if (isObject(tool) && "cachePoint" in tool) {
      if (shown.length > 0) shown.push(tool); // Bedrock's marker caches the tools before it
    } else {
      shown.push(...geminiEntry(tool, listing));
    }
  }
  return shown;
}

function nameOf(tool: unknown): string | undefined {
  if (typeof tool === "string") return tool;
  if (typeof tool === "function") return tool.name;
  if (!isObject(tool)) return undefined;
  for (const level of [tool, ...WRAPPERS.map((key) => tool[key])]) {
    if (isObject(level) && typeof level.name === "string") return level.name;
  }
  const builtIn = typeof tool.type === "string" && !UNNAMED_TYPES.includes(tool.type);
  return builtIn ? (tool.type as string) : undefined;
}

/** Its keys are a list of declarations, and built-in tools such as `googleSearch`. */
function geminiEntry(entry: unknown, listing: Names): Fields[] {
  if (!isObject(entry) || Object.values(entry).some((value) => typeof value === "string")) {
    throw new InvalidArgument("a tool has no name: give a string, or an object with a name");
  }
  const kept = Object.entries(entry).flatMap(([key, value]): [string, unknown][] => {
    if (DECLARATIONS.test(key) && Array.isArray(value)) {
      const declarations = visibleIn(value, listing);
      return declarations.length > 0 ? [[key, declarations]] : [];
    }
    const name = key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return value && listing.has(name) ? [[key, value]] : [];
  });
  return kept.length > 0 ? [Object.fromEntries(kept)] : [];
}
