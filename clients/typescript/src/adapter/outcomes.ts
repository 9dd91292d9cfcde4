// How a call of an MCP server's tool ended. The table, and its language, are the Python package's:
// see `toollatch/outcomes/table.py`.

import { MCP } from "../gen/mcp.js";
import { isObject } from "../json.js";

/** An `error` is unknown too, but is the tool's own, which a `failsWhen` may judge. */
export type Ending = "succeeded" | "failed" | "error" | "unknown";

interface Shape {
  when: Record<string, unknown>;
  ending?: Ending | "running";
  shapes?: Shape[];
}

interface Reply {
  result?: Record<string, unknown>;
  error?: { code?: unknown; message: string; data?: unknown };
}

export function endingOf(tool: string, reply: Reply): Ending {
  const text = reply.error?.message ?? textsIn(reply.result?.content).join("\n");
  const report = { ...reply, text };
  const name = tool.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const fits = ({ when }: Shape) =>
    Object.entries(when).every(([path, wanted]) => meets(valueAt(report, path), wanted, name));

  let shape = (MCP.shapes as Shape[]).find(fits);
  while (shape?.shapes) shape = shape.shapes.find(fits);
  return !shape?.ending || shape.ending === "running" ? "unknown" : shape.ending;
}

export function textsIn(blocks: unknown): string[] {
  const texts = Array.isArray(blocks) ? blocks.map((block) => valueAt(block, "text")) : [];
  return texts.filter((text) => typeof text === "string");
}

function valueAt(value: unknown, path: string): unknown {
  for (const key of path.split(".")) {
    value = typeof value === "object" && value !== null ? Reflect.get(value, key) : null;
  }
  return value ?? null;
}

function meets(value: unknown, wanted: unknown, name: string): boolean {
  if (Array.isArray(wanted)) return wanted.some((each) => meets(value, each, name));
  if (!isObject(wanted)) return value === wanted;
  if (typeof wanted.matches === "string") {
    const pattern = wanted.matches.replaceAll("{tool}", () => name);
    return typeof value === "string" && RegExp(pattern, wanted.ignoreCase ? "i" : "").test(value);
  }
  // The only range is of the protocol's version, which the SDK does not show.
  return value !== null && Object.keys(wanted).length === 0;
}
