// Makes a module of the Python package's table of MCP replies, so that there is only one.

import { readFileSync, writeFileSync } from "node:fs";

const table = readFileSync("../../src/toollatch/outcomes/mcp.json", "utf8");
writeFileSync(
  "src/gen/mcp.ts",
  `export const MCP: { about: string; shapes: unknown[] } = ${table};`,
);
