// Keys, operators' approvals and spans, under guards and in each of the SDK's loops.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { context } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import * as ai from "ai";
import { type Conversation, Outcome, Reason, Refused } from "toollatch";
import { currentRun } from "toollatch/run";
import { z } from "zod";
import { Agent, type Call, LOOPS } from "./agent.js";
import { history, PATIENCE_MS, Sidecar } from "./sidecar.js";

const RULES = [
  { name: "sign_in" },
  { name: "pay", idempotentFor: "1h" },
  { name: "refund", needsApproval: { by: "operator" } },
  { name: "close", rerun: "disabled" },
];
const PAY: Call = ["pay", { invoice: 7 }];
const REFUND: Call = ["refund", { invoice: 7 }];
const ADVICE = /It is safe to repeat this call/;

const sidecar = new Sidecar();
const tokenFile = join(sidecar.folder, "operator");
writeFileSync(tokenFile, "secret");
await sidecar.start("--operator-token-file", tokenFile);
after(() => sidecar.remove());

async function conversation() {
  return (await sidecar.client(RULES, { token: "secret" })).conversation("c");
}

async function command({ toolset }: Conversation, ...words: string[]): Promise<string> {
  const where = ["--address", sidecar.address, "--toolset", toolset, "--token-file", tokenFile];
  return (await promisify(execFile)("toollatch", [...words, ...where])).stdout;
}

function timeOut(): never {
  throw new Error("timed out");
}

test("a success that its caller gave up on is not repeated under a new key", async () => {
  const chat = await conversation();
  const caller = new AbortController();
  const [guard] = await chat.calls([{ tool: "pay" }], { signal: caller.signal });
  await guard!.run(() => caller.abort());
  assert.equal(guard!.recorded?.outcome, Outcome.SUCCEEDED);
  const [again] = await chat.calls([{ tool: "pay" }]);
  assert.equal(again!.verdict.reason, Reason.SAME_PARAMETERS);
});

test("a run in doubt is tried again with its key", async () => {
  const chat = await conversation();
  const keys: string[] = [];
  const [guard] = await chat.calls([{ tool: "pay" }]);
  await assert.rejects(
    guard!.run(async () => {
      await nextTurn();
      keys.push(currentRun().key);
      timeOut();
    }),
  );
  assert.match(guard!.advice, ADVICE);
  assert.equal((await chat.admit("pay")).reason, Reason.SAME_PARAMETERS); // it would send no key
  await chat.call("pay", {}, () => keys.push(currentRun().key));
  const [run, ...others] = await chat.history();
  assert.deepEqual([keys, others], [[run!.key, run!.key], []]);
  assert.deepEqual(await history(chat), ["pay succeeded"]);
});

test("a caller that sends no key gets no other try", async () => {
  const chat = await conversation();
  const [guard] = await chat.calls([{ tool: "pay", sendsKey: false }]);
  await assert.rejects(guard!.run(timeOut));
  assert.equal(guard!.advice, "");
  await assert.rejects(chat.call("pay", {}, timeOut), Refused);
});

test("each tool has its own run, and only while it runs", async () => {
  const chat = await conversation();
  const own = async (guard: { verdict: object }) => {
    await nextTurn();
    assert.equal(currentRun(), guard.verdict);
  };
  await Promise.all([1, 2, 3].map((invoice) => chat.call("pay", { invoice }, own)));

  const ended = new AbortController();
  let late!: Promise<unknown>;
  await chat.call("sign_in", {}, async (guard) => {
    await chat.call("pay", {}, own);
    await own(guard);
    await assert.rejects(chat.call("sign_in", {}, currentRun), /two keys/);
    late = new Promise((resolve) => (ended.signal.onabort = resolve)).then(currentRun);
  });
  ended.abort();
  await assert.rejects(late, /no guard/);
  assert.throws(currentRun, /no guard/);
});

test("a tool that streams has its run, and its reader has none", async () => {
  const [guard] = await (await conversation()).calls([{ tool: "pay" }]);
  const keys = guard!.stream(async function* () {
    for (let count = 0; count < 2; count++) yield await nextTurn(currentRun().key);
  });
  for await (const key of keys) {
    assert.equal(key, guard!.verdict.key);
    assert.throws(currentRun, /no guard/);
  }
  assert.equal(guard!.recorded?.outcome, "OUTCOME_SUCCEEDED");
});

test("an operator's approval is waited for", async () => {
  const chat = await conversation();
  const { allowed, byOperator, approval } = await chat.admit("refund", {}, { approved: true });
  assert.deepEqual([allowed, byOperator], [false, true]);
  assert.equal(await chat.waitForApproval(approval, 150), false);
  const waited = chat.waitForApproval(approval, PATIENCE_MS);
  await command(chat, "approve", approval);
  assert.equal(await waited, true);
  assert.equal(await chat.call("refund", {}, () => "refunded"), "refunded");
});

for (const [name, loop] of Object.entries(LOOPS)) {
  test(`${name}: the model is told that it may repeat a call only where that is so`, async () => {
    const agent = new Agent(loop, await conversation());
    const keys: string[] = [];
    agent.shop.before.pay = () => keys.push(currentRun().key) === 1 && timeOut();
    agent.shop.before.close = timeOut;
    const script = await agent.play([PAY, PAY, ["close"]]);
    const [first, second, closed] = script.results;
    assert.match(first!, /timed out It is safe to repeat this call/);
    assert.deepEqual([second, keys[1]], ["did pay 7", keys[0]]);
    assert.doesNotMatch(closed!, ADVICE);
    assert.ok(!JSON.stringify(script.requests).includes(keys[0]!));
  });

  test(`${name}: the chat is never asked for an operator's approval`, async () => {
    const agent = new Agent(loop, await conversation());
    const decide = () => assert.fail("the chat was asked");
    assert.match((await agent.play([REFUND], { decide })).results[0]!, /approval of an operator/);
    const { approval } = await agent.chat.admit("refund", { invoice: 7 });
    await command(agent.chat, "approve", approval);
    assert.deepEqual((await agent.play([REFUND], { decide })).results, ["did refund 7"]);
  });
}

test("an MCP client's tool gets no key, and so no other try", async () => {
  const agent = new Agent(LOOPS.generateText!, await conversation());
  const tool = ai.tool({ inputSchema: z.object({}), execute: (): string => timeOut() });
  agent.shop.tools.pay = Object.assign(tool, { metadata: { clientName: "shop" } });
  const { results } = await agent.play([["pay"], ["pay"]]);
  assert.doesNotMatch(results.join(), ADVICE);
  assert.deepEqual(await history(agent.chat), ["pay unknown"]);
  assert.doesNotMatch(results[1]!, /timed out/);
});

test("a span has the verdict, and the record has the trace", async (t) => {
  const exporter = new InMemorySpanExporter();
  const spanProcessors = [new SimpleSpanProcessor(exporter)];
  const tracer = new BasicTracerProvider({ spanProcessors }).getTracer("test");
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  t.after(() => context.disable());

  const chat = await conversation();
  for (let count = 0; count < 2; count++) {
    await tracer.startActiveSpan("close", async (span) => {
      await chat.call("close", { card: "4242" }, () => "closed").catch(() => undefined);
      span.end();
    });
  }
  const [allowed, refused] = exporter.getFinishedSpans();
  assert.deepEqual(allowed!.attributes, {
    "toollatch.verdict": "allowed",
    "toollatch.reason": "",
    "toollatch.rule": "",
    "toollatch.run": (await chat.history())[0]!.id,
  });
  assert.equal(refused!.attributes["toollatch.verdict"], "refused");
  assert.equal(refused!.attributes["toollatch.reason"], "RUN_LIMIT");
  assert.ok((await command(chat, "export")).includes(allowed!.spanContext().traceId));
});
