// The adapter around the SDK's own MCP client, and a server on HTTP.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, test, type TestContext } from "node:test";
import { createMCPClient } from "@ai-sdk/mcp";
import type { ToolSet } from "ai";
import { Client } from "toollatch";
import { endingOf } from "../src/adapter/outcomes.js";
import { Agent, type Call, LOOPS } from "./agent.js";
import { history, listening, PATIENCE_MS, Sidecar } from "./sidecar.js";

const PAY: Call = ["pay"];
const sidecar = await new Sidecar().start();
const client = new Client(sidecar.address, { timeoutMs: PATIENCE_MS });
after(() => {
  client.close();
  return sidecar.remove();
});
await client.register([{ name: "pay", rerun: "disabled", failsWhen: "result != 'paid'" }]);

/** Plays calls of `pay`. The server gives each the next of the `replies`, or that HTTP status. */
async function play(t: TestContext, modern: boolean, replies: (object | number)[], calls: Call[]) {
  let received = 0;
  const capabilities = { tools: {} };
  const serverInfo = { name: "bank", version: "1" };
  const results: Record<string, object | false> = {
    "server/discover": modern && { supportedVersions: ["2026-07-28"], capabilities },
    initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo },
    "tools/list": { tools: [{ name: "pay", inputSchema: { type: "object" } }] },
  };
  const server = createServer((request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    void json(request).then((body) => {
      const { id, method } = body as { id?: number; method: string };
      const known = results[method] && { result: { resultType: "complete", ...results[method] } };
      const reply = method === "tools/call" ? replies[received++]! : id === undefined ? 202 : known;
      if (typeof reply === "number") return response.writeHead(reply).end();
      const answer = reply || { error: { code: -32601, message: "Method not found" } };
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });
  });
  const url = `http://${await listening(t, server)}/mcp`;
  const mcp = await createMCPClient({ transport: { type: "http", url }, maxRetries: 2 });
  const chat = client.conversation(t.name);
  const settings = { tools: (await mcp.tools()) as ToolSet };
  await new Agent(LOOPS.generateText!, chat).play(calls, { settings, hide: false });
  await mcp.close();
  server.closeAllConnections();
  return { received, runs: await history(chat) };
}

const PAID = { result: { resultType: "complete", content: [{ type: "text", text: "paid" }] } };

for (const modern of [false, true]) {
  test(`a call that gets a 504 is sent once, ${modern ? "from" : "before"} 2026`, async (t) => {
    const played = await play(t, modern, [504, PAID], [PAY, PAY]);
    assert.deepEqual(played, { received: 1, runs: ["pay unknown"] });
  });
}

test("a call that the server asks more input for goes on", async (t) => {
  const more = { result: { resultType: "input_required", requestState: "s" } };
  const played = await play(t, true, [more, PAID], [PAY]);
  assert.deepEqual(played, { received: 2, runs: ["pay succeeded"] });
});

test("a JSON-RPC error frees a run only if it proves that the tool never started", async (t) => {
  const visit = { code: -32042, message: "Sign in", data: { elicitations: [{ mode: "url" }] } };
  const errors = [{ error: visit }, { error: { code: -32603, message: "Internal error" } }];
  const played = await play(t, false, errors, [PAY, PAY, PAY]);
  assert.deepEqual(played, { received: 2, runs: ["pay failed", "pay unknown"] });
});

test("the table gives the endings that it gives in Python", () => {
  const text = readFileSync("../../tests/unit/outcomes/mcp-replies.json", "utf8");
  const cases = JSON.parse(text) as { tool: string; reply: object; ending: string }[];
  assert.ok(cases.length > 0);
  for (const { tool, reply, ending } of cases) {
    assert.equal(endingOf(tool, reply), ending, JSON.stringify(reply));
  }
});
