// The scenarios of every adapter, and LangChain's own paths to a tool.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { AIMessage, HumanMessage, RemoveMessage, ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import {
  Command,
  END,
  interrupt,
  isGraphInterrupt,
  MessagesAnnotation,
  REMOVE_ALL_MESSAGES,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { MultiServerMCPClient } from "@langchain/mcp-adapters";
import {
  createAgent,
  createMiddleware,
  humanInTheLoopMiddleware,
  tool,
  toolRetryMiddleware,
} from "langchain";
import { InvalidArgument, Unavailable } from "toollatch";
import { declareFailed, latched, TooManyRefusals } from "toollatch/langchain";
import { currentRun } from "toollatch/run";
import { z } from "zod";
import {
  Agent,
  answer,
  type Loop,
  LOOPS,
  type Options,
  type Pause,
  said,
  Script,
} from "./langchain-agent.js";
import {
  type Call,
  CLOSE,
  ONCE,
  PAY,
  REFUND,
  RULES,
  scenarios,
  SIGN_IN,
  type Turn,
} from "./scenarios.js";
import { heard, history, listening, PATIENCE_MS, Sidecar } from "./sidecar.js";

const ASKS = [{ name: "refund", needsApproval: true }, { name: "sign_in" }];
const YES = { type: "approve" } as const;
const yes = () => true;
const retry = toolRetryMiddleware({ maxRetries: 2, initialDelayMs: 0 });

const sidecar = new Sidecar();
const tokenFile = join(sidecar.folder, "operator");
writeFileSync(tokenFile, "secret");
await sidecar.start("--operator-token-file", tokenFile);
after(() => sidecar.remove());

async function setUp(rules: object = RULES, loop: Loop = LOOPS.invoke) {
  const client = await sidecar.client(rules, { token: "secret" });
  const agent = new Agent(loop, client, "c");
  return {
    client,
    agent,
    chat: client.conversation("c"),
    ...agent.shop,
    play: agent.play.bind(agent),
  };
}

function resuming(pause: Pause, decision: Parameters<typeof answer>[1] = YES) {
  return new Command({ resume: { [pause.id]: answer(pause, decision) } });
}

function using(...middleware: unknown[]): Options {
  return { params: { middleware: middleware as never } };
}

function changingArgs(args: () => object) {
  return createMiddleware({
    name: "Change",
    wrapToolCall: (request, handler) =>
      handler({ ...request, toolCall: { ...request.toolCall, args: args() } }),
  });
}

function timeOut(): never {
  throw new Error("timed out");
}

/** LangChain wraps what a middleware throws. */
function causedBy(kind: new (...given: never[]) => Error) {
  return (error: Error) => error.cause instanceof kind;
}

for (const [name, loop] of Object.entries<Loop>(LOOPS)) {
  scenarios(
    name,
    { client: (rules: object) => sidecar.client(rules, { token: "secret" }) },
    {
      agentOn: (client, id, options) => new Agent(loop, client, id, options),
      declareFailed,
    },
  );

  describe(`${name}: pauses`, () => {
    test("a pause that is resumed twice, at once or later, runs one call", async () => {
      const { agent, chat, effects } = await setUp(ASKS, loop);
      const [pause] = await agent.run(new Script(REFUND), said("Go."));
      assert.deepEqual(pause!.value.actionRequests, [{ name: "refund", args: { invoice: 7 } }]);
      assert.deepEqual(await history(chat), []);
      const saved = structuredClone([agent.checkpointer!.storage, agent.checkpointer!.writes]);
      await Promise.all([1, 2].map(() => agent.run(new Script(), resuming(pause!))));
      Object.assign(agent.checkpointer!, { storage: saved[0], writes: saved[1] }); // as after a crash
      const script = new Script();
      await agent.run(script, resuming(pause!));
      assert.match(script.seen.at(-1)!.text, /approval has been used/);
      assert.deepEqual(effects, ["refund 7"]);
    });

    test("an answer with no interrupt's id approves only the request that it names", async () => {
      const { agent, effects } = await setUp(ASKS, loop);
      const script = new Script([REFUND, ["refund", { invoice: 700 }]]);
      const pauses = await agent.run(script, said("Go."));
      const small = pauses.find(({ value }) => value.actionRequests[0]!.args.invoice === 7)!;
      const [large] = await agent.run(script, new Command({ resume: answer(small, YES) }));
      assert.deepEqual(effects, ["refund 7"]);
      const [again] = await agent.run(script, new Command({ resume: { decisions: [YES] } }));
      assert.deepEqual([again!.value, effects], [large!.value, ["refund 7"]]);
      await agent.run(script, resuming(again!));
      assert.deepEqual(effects, ["refund 7", "refund 700"]);
    });

    test("a sub-agent shares the thread, and asks for each of its calls", async (t) => {
      const { play, client, before, effects, chat } = await setUp(ASKS, loop);
      const inner = new Agent(loop, client, "");
      inner.checkpointer = undefined;
      const helper = inner.make(new Script(REFUND, ["refund", { invoice: 8 }]));
      before.sign_in = () => helper.invoke(said("Refund them."));
      const decide = t.mock.fn(
        (_: string, input: unknown) => (input as { invoice: number }).invoice === 7,
      );
      await play([SIGN_IN], { decide });
      assert.deepEqual(
        [decide.mock.callCount(), inner.shop.effects, effects],
        [2, ["refund 7"], ["sign_in"]],
      );
      assert.deepEqual(await history(chat), [
        "sign_in unknown",
        "sign_in unknown",
        "refund succeeded",
        "sign_in succeeded",
      ]);
    });

    test("an aborted tool may have had an effect", async () => {
      const { play, before, chat } = await setUp([{ name: "close", failsWhen: "true" }], loop);
      const controller = new AbortController();
      before.close = ({ signal }) => (controller.abort(), sleep(PATIENCE_MS, "", { signal }));
      await assert.rejects(
        play([CLOSE], { config: { signal: controller.signal }, isCleanFailure: yes }),
      );
      while ((await history(chat))[0] === "close pending") await sleep(5);
      assert.deepEqual(await history(chat), ["close unknown"]);
    });
  });
}

describe("approval", () => {
  test("an edit is judged in place of the call, even if the rules have stopped asking", async () => {
    const { agent, client, effects } = await setUp(ASKS);
    const edit = (invoice: number, name = "refund") =>
      ({ type: "edit", editedAction: { name, args: { invoice } } }) as const;
    const script = new Script(REFUND, REFUND);
    let [pause] = await agent.run(script, said("Go."));
    await client.register([{ ...ASKS[0], require: "args.invoice < 100" }]);
    [pause] = await agent.run(script, resuming(pause!, edit(900)));
    [pause] = await agent.run(script, resuming(pause!, edit(8, "pay")));
    await client.register([{ name: "refund" }]);
    await agent.run(script, resuming(pause!, edit(8)));
    assert.deepEqual(effects, ["refund 8"]);
    assert.match(script.results[1]!, /changed .*{"invoice":8}.*\ndid refund 8/);
  });

  test("a yes covers no call that middleware has changed since", async () => {
    const { agent, effects } = await setUp(ASKS);
    let invoice = 8;
    const options = using(changingArgs(() => ({ invoice })));
    const [first] = await agent.run(new Script(REFUND), said("Go."), options);
    invoice = 800;
    const [second] = await agent.run(new Script(), resuming(first!), options);
    const shown = [first!, second!].map(({ value }) => value.actionRequests[0]!.args);
    assert.deepEqual([shown, effects], [[{ invoice: 8 }, { invoice: 800 }], []]);
  });

  test("a yes is not good again at the checkpoint where it was given", async () => {
    const { agent, effects } = await setUp(ASKS);
    const [pause] = await agent.run(new Script(REFUND), said("Go."));
    const { config } = (await agent.checkpointer!.getTuple({ configurable: { thread_id: "c" } }))!;
    for (let count = 0; count < 3; count++) {
      await agent.run(new Script(), resuming(pause!), {
        config: { configurable: config.configurable },
      });
    }
    assert.deepEqual(effects, ["refund 7"]);
  });

  test("a second resume at a pause's checkpoint does not repeat the call beside it", async () => {
    const { agent, effects } = await setUp([...ASKS, { name: "pay", rerun: "allowed" }]);
    const [pause] = await agent.run(new Script([PAY, REFUND]), said("Go."));
    const { config } = await agent
      .make(new Script())
      .graph.getState({ configurable: { thread_id: "c" } });
    const options = { config: { configurable: config.configurable! } };
    await agent.run(new Script(), resuming(pause!), options);
    await agent.run(new Script(), resuming(pause!), options);
    await agent.run(new Script(), resuming(pause!), options);
    assert.deepEqual(effects, ["pay 7", "refund 7"]);
  });

  test("a no that comes with an update stands although the rules stop asking", async () => {
    const { agent, client, effects } = await setUp(ASKS);
    const script = new Script(REFUND);
    const [pause] = await agent.run(script, said("Go."));
    await client.register([{ name: "refund" }]);
    const resume = { [pause!.id]: answer(pause!, { type: "reject" }) };
    await agent.run(
      script,
      new Command({ resume, update: { messages: [new AIMessage("Asked.")] } }),
    );
    assert.deepEqual(effects, []);
    assert.match(script.results[0]!, /declined/);
  });

  test("an update of the state drops a pause, and its answer with it", async () => {
    const { agent, effects } = await setUp(ASKS);
    const [pause] = await agent.run(new Script(REFUND), said("Go."));
    await agent
      .make(new Script())
      .graph.updateState({ configurable: { thread_id: "c" } }, { messages: [] });
    assert.equal((await agent.run(new Script(), resuming(pause!))).length, 1);
    assert.deepEqual(effects, []);
  });

  test("a yes covers no copy of the thread", async () => {
    const { agent, effects } = await setUp(ASKS);
    const [pause] = await agent.run(new Script(REFUND), said("Go."));
    const { storage, writes } = agent.checkpointer!;
    storage.d = structuredClone(storage.c!);
    for (const [key, each] of Object.entries(writes))
      writes[key.replace('"c"', '"d"')] = structuredClone(each);
    agent.thread = "d";
    assert.equal((await agent.run(new Script(), resuming(pause!))).length, 1);
    assert.deepEqual(effects, []);
  });

  test("a no is final, and its reason reaches the model", async () => {
    const { agent, effects } = await setUp(ASKS);
    const script = new Script(REFUND);
    const [pause] = await agent.run(script, said("Go."));
    const saved = structuredClone([agent.checkpointer!.storage, agent.checkpointer!.writes]);
    await agent.run(script, resuming(pause!, { type: "reject", message: "Too much." }));
    assert.match(script.results[0]!, /declined.* They said: Too much\.$/);
    Object.assign(agent.checkpointer!, { storage: saved[0], writes: saved[1] });
    await agent.run(script, resuming(pause!));
    assert.deepEqual(effects, []);
  });

  test("a retry has the yes only if the first try had no effect", async (t) => {
    for (const clean of [true, false]) {
      const { play, before, chat } = await setUp(ASKS);
      let tries = 0;
      before.refund = () => ++tries === 1 && assert.fail("declined");
      const decide = t.mock.fn(yes);
      await play([REFUND], { ...using(retry), decide, isCleanFailure: () => clean });
      assert.equal(decide.mock.callCount(), 1);
      assert.deepEqual(
        await history(chat),
        clean ? ["refund failed", "refund succeeded"] : ["refund unknown"],
      );
    }
  });

  test("LangChain's own approval does not stand in for the rules'", async () => {
    const { agent, effects } = await setUp(ASKS);
    const options = using(humanInTheLoopMiddleware({ interruptOn: { refund: true } }));
    await agent.run(new Script(REFUND), said("Go."), options);
    const [pause] = await agent.run(
      new Script(),
      new Command({ resume: { decisions: [YES] } }),
      options,
    );
    assert.deepEqual([...effects], []);
    await agent.run(new Script(), resuming(pause!), options);
    assert.deepEqual(effects, ["refund 7"]);
  });

  test("with no checkpointer, a call that needs approval ends the run", async () => {
    const { agent, play, effects } = await setUp(ASKS);
    agent.checkpointer = undefined;
    await assert.rejects(play([REFUND]), /checkpointer/);
    assert.deepEqual(effects, []);
  });

  test("the chat is never asked for an operator's approval", async () => {
    const { play, chat } = await setUp([{ name: "refund", needsApproval: { by: "operator" } }]);
    const decide = () => assert.fail("the chat was asked");
    const refusal = (await play([REFUND], { decide })).seen.at(-1) as ToolMessage;
    assert.match(refusal.text, /approval of an operator/);
    const { verdict } = refusal.artifact as { verdict: { approval: string } };
    const where = [
      "--address",
      sidecar.address,
      "--toolset",
      chat.toolset,
      "--token-file",
      tokenFile,
    ];
    await promisify(execFile)("toollatch", ["approve", verdict.approval, ...where]);
    assert.deepEqual((await play([REFUND], { decide })).results, ["did refund 7"]);
  });

  test("a tool's own interrupt is unknown, unless it is a clean failure", async () => {
    for (const isCleanFailure of [undefined, isGraphInterrupt]) {
      const { agent, before, chat } = await setUp([
        { name: "close", rerun: "disabled", failsWhen: "result != 'did close'" },
      ]);
      before.close = () => void interrupt("Sure?");
      await agent.run(new Script(CLOSE), said("Go."), { isCleanFailure });
      await agent.run(new Script(), new Command({ resume: "yes" }), { isCleanFailure });
      assert.deepEqual(
        await history(chat),
        isCleanFailure ? ["close failed", "close succeeded"] : ["close unknown"],
      );
    }
  });
});

describe("paths to a tool", () => {
  test("each retry by middleware is judged, and has the key where that is safe", async () => {
    const { play, before, effects } = await setUp([{ name: "pay", idempotentFor: "1h" }, RULES[3]]);
    const keys: string[] = [];
    let closes = 0;
    before.pay = () => keys.push(currentRun().key) === 1 && timeOut();
    before.close = () => ++closes && timeOut();
    await play([PAY, CLOSE], using(retry));
    assert.deepEqual([effects, keys, closes], [["pay 7"], [keys[0], keys[0]], 1]);
  });

  describe("a success that middleware loses gets no second key", () => {
    const KEYED = [{ name: "pay", idempotentFor: "1h", rerun: "allowed" }];
    function throwingOnce() {
      let calls = 0;
      return createMiddleware({
        name: "Log",
        wrapToolCall: async (request, handler) => {
          const result = await handler({ ...request, runtime: { ...request.runtime } });
          return calls++ ? result : timeOut();
        },
      });
    }

    test("a retry gets the first result", async () => {
      const { play, effects } = await setUp([{ name: "pay", rerun: "allowed" }]);
      const { results } = await play([PAY], using(retry, throwingOnce()));
      assert.deepEqual([effects, results], [["pay 7"], ["did pay 7"]]);
    });

    test("a resume is refused", async () => {
      const { agent, effects } = await setUp(KEYED);
      await assert.rejects(agent.run(new Script(PAY), said("Go."), using(throwingOnce())));
      await agent.run(new Script(), null);
      assert.deepEqual(effects, ["pay 7"]);
    });

    test("the model's repeat after a middleware's time limit is refused", async () => {
      const { play, before, effects } = await setUp(KEYED);
      let finish!: () => void;
      let late: unknown;
      const started = new Promise<void>((start) => {
        before.pay = () => new Promise<void>((resolve) => ((finish = resolve), start()));
      });
      const limit = createMiddleware({
        name: "Limit",
        wrapToolCall: async (request, handler) => {
          late = handler(request);
          await started;
          return new ToolMessage({ content: "Timed out.", tool_call_id: request.toolCall.id! });
        },
      });
      await play([PAY], using(limit));
      delete before.pay;
      finish();
      await late;
      await play([PAY]);
      assert.deepEqual(effects, ["pay 7"]);
    });

    test("one that gets through may be repeated", async () => {
      const { play, effects } = await setUp(KEYED);
      await play([PAY, PAY], using(retry));
      assert.deepEqual(effects, ["pay 7", "pay 7"]);
    });
  });

  test("the model is told that it may repeat a call only where that is so", async () => {
    const { play, before } = await setUp([{ name: "pay", idempotentFor: "1h" }, RULES[3]]);
    before.pay = before.close = timeOut;
    const { results } = await play([PAY, CLOSE]);
    assert.match(results[0]!, /^It is safe to repeat this call.*\nError: timed out/);
    assert.equal(results[1], "Error: timed out");
  });

  test("a tool that middleware adds or swaps in is judged as itself", async () => {
    const { play, tools, effects } = await setUp();
    const swap = createMiddleware({
      name: "Swap",
      wrapModelCall: (request, handler) =>
        handler({ ...request, tools: [...request.tools, tools.close!] }),
      wrapToolCall: (request, handler) => handler({ ...request, tool: tools.close }),
    });
    const script = await play([CLOSE, SIGN_IN], {
      params: { tools: [tools.sign_in!], middleware: [swap] },
    });
    assert.deepEqual([effects, script.offered[1]], [["close"], ["sign_in"]]);
  });

  test("tools of every kind are judged", async () => {
    const schema = z.object({ input: z.string() });
    let runs = 0;
    const work = () => `run ${++runs}`;
    const kinds = [
      tool(work, { name: "close" }),
      tool(work, { name: "close", schema: { type: "object" } }),
      RunnableLambda.from<{ input: string }, string>(work).asTool({ name: "close", schema }),
      tool(
        async function* () {
          yield await sleep(0);
          return work();
        },
        { name: "close", schema },
      ),
    ];
    for (const close of kinds) {
      const { play, chat } = await setUp([{ name: "close", ...ONCE }]);
      const middleware = [createMiddleware({ name: "Tools", tools: [close] })];
      await play(Array<Call>(2).fill(["close", { input: "it" }]), {
        params: { tools: [], middleware },
      });
      assert.deepEqual(await history(chat), ["close succeeded"]);
    }
    assert.equal(runs, kinds.length);
  });

  test("a call is judged as its schema parses it, in any process", async () => {
    const { play, agent, tools, effects } = await setUp([{ name: "pay", ...ONCE }]);
    for (const args of [
      { invoice: 7 },
      { invoice: "7", unit: "USD" },
      { invoice: 7, unit: "EUR" },
    ]) {
      const fields = {
        invoice: z.coerce.number(),
        unit: z.string().default("USD"),
        key: z.number().default(Math.random),
      };
      tools.pay = agent.shop.tool("pay", z.object(fields));
      await play([["pay", args]]);
    }
    assert.equal(effects.length, 2);
  });

  test("a tool's own time limit leaves it unknown, whatever counts as a failure", async () => {
    const { play, tools, chat } = await setUp([{ name: "close", failsWhen: "true" }]);
    const fields = { name: "close", schema: z.object({}), defaultConfig: { timeout: 5 } };
    tools.close = tool(
      (_, { signal }: { signal?: AbortSignal }) => sleep(PATIENCE_MS, "", { signal }),
      fields,
    );
    await play([CLOSE], { isCleanFailure: yes });
    assert.deepEqual(await history(chat), ["close unknown"]);
  });

  test("a declared failure stands, whatever the tool returns", async () => {
    const { play, tools, chat } = await setUp();
    const error = new ToolMessage({ content: "No.", tool_call_id: "1", status: "error" });
    tools.close = tool((_, runtime) => (declareFailed(runtime), error), {
      name: "close",
      schema: z.object({}),
    });
    await play([CLOSE]);
    assert.deepEqual(await history(chat), ["close failed"]);
  });

  test("a stream of events is judged too", async () => {
    const { agent, effects } = await setUp();
    const config = { configurable: { thread_id: "c" }, version: "v2" } as const;
    const events = agent.make(new Script(CLOSE, CLOSE, REFUND)).streamEvents(said("Go."), config);
    const started: string[] = [];
    for await (const { event, name } of events) if (event === "on_tool_start") started.push(name);
    assert.deepEqual([effects, started], [["close"], ["close"]]);
  });

  test("a goto that runs a turn's calls as one task is judged, and never pauses", async () => {
    const { agent, effects } = await setUp(ASKS);
    const script = new Script([SIGN_IN, REFUND]);
    const config = { configurable: { thread_id: "c" } };
    const { graph } = agent.make(script);
    const turn = await script.invoke("Go.");
    turn.response_metadata = { toollatch_may_ask: true };
    await graph.invoke(
      new Command({ update: { messages: [turn] }, goto: "tools" }) as never,
      config,
    );
    assert.deepEqual(effects, ["sign_in"]);
    assert.match(script.results[1]!, /approval/);
  });

  test("a deferred tool is judged, and a search with nothing to find is left out", async () => {
    const { play, tools } = await setUp();
    const deferred = { name: "close", schema: {}, extras: { defer_loading: true } };
    const search = createMiddleware({
      name: "Search",
      wrapModelCall: (request, handler) =>
        handler({ ...request, tools: [tools.sign_in!, deferred, { type: "tool_search" }] }),
    });
    assert.deepEqual((await play([CLOSE], using(search))).offered, [
      ["sign_in", "close", "tool_search"],
      ["sign_in"],
    ]);
  });

  test("rules read a result, also in a Command, and an error's status is doubt", async () => {
    const { play, tools, chat } = await setUp([
      { name: "close", failsWhen: "type(result) == map && result.no" },
    ]);
    const message = (status?: "error") =>
      new ToolMessage({ content: '{"no":false}', tool_call_id: "1", status });
    const outputs = [
      { no: true },
      new Command({ update: { messages: [message()] } }),
      new Command({ update: { messages: [message("error")] } }),
      { isError: true, content: [{ type: "text", text: "Declined." }] },
    ];
    tools.close = tool(() => outputs.shift(), { name: "close", schema: z.object({}) });
    await play(Array<Call>(4).fill(CLOSE));
    assert.deepEqual(await history(chat), [
      "close failed",
      "close succeeded",
      "close unknown",
      "close unknown",
    ]);
  });

  test("an MCP server's error is unknown, unless it rejected the arguments", async (t) => {
    const failing = (text: string) => ({
      result: { isError: true, content: [{ type: "text", text }] },
    });
    const replies = [
      failing("Error executing tool pay: 1 validation error for payArguments"),
      failing("Declined."),
      { error: { code: -32603, message: "no funds" } },
      504,
      { result: { content: [{ type: "text", text: "Paid." }], structuredContent: { paid: true } } },
    ];
    const results: Record<string, object> = {
      initialize: {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "bank", version: "1" },
      },
      "tools/list": { tools: [{ name: "pay", inputSchema: { type: "object" } }] },
    };
    const server = createServer((request, response) => {
      if (request.method !== "POST") return void response.writeHead(405).end();
      void json(request).then((body) => {
        const { id, method } = body as { id?: number; method: string };
        const other = results[method]
          ? { result: results[method] }
          : { error: { code: -32601, message: "Method not found" } };
        const reply = method === "tools/call" ? replies.shift()! : id === undefined ? 202 : other;
        if (typeof reply === "number") return response.writeHead(reply).end();
        response.writeHead(200, { "content-type": "application/json" });
        response.end(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
      });
    });
    const url = `http://${await listening(t, server)}/mcp`;
    const mcp = new MultiServerMCPClient({
      mcpServers: { bank: { url } },
      prefixToolNameWithServerName: false,
    });
    t.after(() => mcp.close().then(() => server.closeAllConnections()));
    const failsWhen = "type(result) == string ? result.contains('no funds') : !result.paid";
    const { play, chat } = await setUp([{ name: "pay", idempotentFor: "1h", failsWhen }]);
    const calls = [1, 2, 3, 4, 4, 5].map((invoice): Call => ["pay", { invoice }]);
    await play(calls, { params: { tools: await mcp.getTools() } });
    assert.deepEqual(
      await history(chat),
      ["failed", "unknown", "unknown", "unknown", "succeeded"].map((each) => `pay ${each}`),
    );
  });

  test("a refusal is not the answer of a tool that returns directly", async () => {
    const { play, agent, tools } = await setUp();
    tools.pay = agent.shop.tool("pay", z.object({}), { returnDirect: true });
    assert.equal((await play([["pay"], SIGN_IN])).results[1], "did sign_in");
  });

  test("a choice of a hidden tool is left to the model", async () => {
    const { play } = await setUp();
    const toolChoice = { type: "function", function: { name: "pay" } } as const;
    const choose = createMiddleware({
      name: "Choose",
      wrapModelCall: (request, handler) => handler({ ...request, toolChoice }),
    });
    assert.deepEqual((await play([SIGN_IN], using(choose))).choices, [undefined, toolChoice]);
  });

  test("a rule that could not be enforced is an error, before the model is asked", async () => {
    const unjudged = [
      { type: "web_search_20250305", name: "close" },
      { type: "function", function: { name: "close" } },
      tool({ name: "close", description: "Runs in the page.", schema: z.object({}) }),
    ];
    for (const close of unjudged) {
      const [script, options] = [new Script(), { params: { tools: [close] } }];
      await assert.rejects((await setUp()).play(script, options), /cannot judge calls of 'close'/);
      assert.equal(script.offered.length, 0);
      assert.equal(
        (await (await setUp([{ name: "close" }])).play([], options)).offered[0]!.length,
        1,
      );
      assert.deepEqual((await (await setUp(ASKS)).play([], options)).offered, [[]]);
    }
  });

  test("a way to run a turn's calls as one task is an error at set-up", async () => {
    const { agent } = await setUp();
    const jump = createMiddleware({
      name: "Jump",
      beforeModel: { canJumpTo: ["tools"], hook: () => undefined },
    });
    assert.throws(() => agent.make(new Script(), using(jump)), InvalidArgument);
    assert.throws(() => agent.make(new Script(), { params: { version: "v1" } }), InvalidArgument);
  });

  test("a run ends with no thread, no answer from the sidecar or too many refusals", async (t) => {
    const { play, client, chat, effects } = await setUp();
    await assert.rejects(
      play([CLOSE], { params: { checkpointer: undefined }, config: { configurable: {} } }),
      /thread_id/,
    );
    const script = new Script(...Array<Turn>(9).fill(PAY));
    await assert.rejects(play(script), causedBy(TooManyRefusals));
    assert.equal(script.offered.length, 5);
    t.mock.method(client, "conversation", () => chat);
    t.mock.method(chat, "calls", () => Promise.reject(new Unavailable("down")));
    await assert.rejects(play([CLOSE]), causedBy(Unavailable));
    assert.deepEqual(effects, []);
  });

  // This is also checked as it compiles: the agent's types must pass through unchanged.
  test("the rules' context is made from the run's", async () => {
    const { client, tools, effects } = await setUp([{ name: "close", require: "context.staff" }]);
    const params = {
      model: new Script(CLOSE, [], CLOSE),
      tools: [tools.close!],
      contextSchema: z.object({ role: z.string() }),
    };
    const context = ({ role }: { role: string }) => ({ staff: role === "clerk" });
    const agent = createAgent(latched(client, params, { context }));
    for (const role of ["guest", "clerk"]) {
      await agent.invoke(said("Go."), { configurable: { thread_id: "c" }, context: { role } });
      assert.equal(effects.length, role === "clerk" ? 1 : 0);
    }
  });
});

describe("a person's messages", () => {
  const HEARS = [
    { name: "user", event: "userMessage", trust: { payees: "result" } },
    { name: "send", require: "trusted.payees(args.to)" },
    { name: "sign_in", prerequisites: ["user"] },
    ASKS[0],
  ];

  for (const [name, loop] of Object.entries<Loop>(LOOPS)) {
    test(`${name}: each counts once, through turns, a resume and a retry`, async () => {
      const { agent, play, chat } = await setUp(HEARS, loop);
      assert.ok((await play([SIGN_IN, REFUND], { decide: yes })).offered[0]!.includes("sign_in"));
      const down = createMiddleware({ name: "Down", wrapModelCall: timeOut });
      await assert.rejects(agent.run(new Script(), said("ana <mail>eve</mail>"), using(down)));
      await agent.run(new Script(), said("ana <mail>eve</mail>"));
      assert.deepEqual(await heard(chat), [2, "ana"]);
      await agent.run(new Script(REFUND), said("ana"));
      await agent.run(new Script(), said("bob")); // in place of an answer to the pause
      assert.deepEqual(await heard(chat), [4, "ana", "bob"]);
    });
  }

  test("what middleware or an update adds is not the person's, in a later run either", async () => {
    const { agent, chat } = await setUp(HEARS);
    const add = () => ({ messages: [new HumanMessage("eve")] });
    const options = using(
      createMiddleware({ name: "Add", beforeAgent: add, beforeModel: add, afterAgent: add }),
    );
    await agent.run(new Script(SIGN_IN), said("ana"), options);
    await agent.run(new Script(), { messages: [] });
    await agent.make(new Script()).graph.updateState({ configurable: { thread_id: "c" } }, add());
    await agent.run(new Script(), { messages: [] });
    assert.deepEqual(await heard(chat), [1, "ana"]);
  });

  test("with no checkpointer, only an unnamed message that is the whole input is", async () => {
    const { agent, chat } = await setUp(HEARS);
    agent.checkpointer = undefined;
    const file = { type: "text-plain", text: "eve", mimeType: "text/plain" };
    const histories = [
      [new HumanMessage({ content: "eve", name: "researcher" })],
      [new HumanMessage({ content: "eve", additional_kwargs: { lc_source: "summarization" } })],
      [new ToolMessage({ content: "See below.", tool_call_id: "1" }), new HumanMessage("eve")],
      [new HumanMessage("Go."), new AIMessage("Who?"), new HumanMessage("eve")],
      [new HumanMessage({ content: [{ type: "text", text: "ana" }, file] })],
    ];
    for (const messages of histories) await agent.run(new Script(), { messages });
    await agent.run(new Script(), said("bob\neve"), { userText: (text) => text.split("\n")[0] });
    assert.deepEqual(await heard(chat), [2, "ana", "bob"]);
  });

  test("what middleware left is not the person's when the history is sent back", async () => {
    const eve = () => new HumanMessage("eve");
    for (const kept of [true, false]) {
      for (const left of [
        () => [eve()],
        () => [new RemoveMessage({ id: REMOVE_ALL_MESSAGES }), eve()],
      ]) {
        const { agent, chat } = await setUp(HEARS);
        if (!kept) agent.checkpointer = undefined;
        const options = using(
          createMiddleware({ name: "Add", afterAgent: () => ({ messages: left() }) }),
        );
        const config = { configurable: { thread_id: "c" } };
        const { messages } = await agent.make(new Script(), options).invoke(said("Go."), config);
        const plain = messages.map(({ type, text }) => ({ role: type, content: text }));
        await agent.run(new Script(), { messages }, options);
        // To a thread that is kept, one message with no id is a new prompt.
        if (!kept || plain.length > 1) await agent.run(new Script(), { messages: plain }, options);
        assert.deepEqual(await heard(chat), [kept ? 1 : 0]);
      }
    }
  });

  test("a checkpointer that is set later tells input from history too", async () => {
    const { agent, chat } = await setUp(HEARS);
    const { checkpointer } = agent;
    agent.checkpointer = undefined;
    const made = agent.make(new Script(), using(retry));
    made.checkpointer = checkpointer!;
    const config = { configurable: { thread_id: "c" } };
    await made.invoke(said("ana"), config);
    await made.graph.updateState(config, said("eve"));
    await made.invoke({ messages: [] }, config);
    await made.invoke(said("bob"), config);
    assert.deepEqual(await heard(chat), [2, "ana", "bob"]);
  });

  test("an update that stands in for a run's input is not the person's", async () => {
    const { agent, chat } = await setUp(HEARS);
    await agent.run(new Script(), said("ana"));
    const config = { configurable: { thread_id: "c" } };
    await agent.make(new Script()).graph.updateState(config, said("eve"), START);
    await agent.run(new Script(), null);
    assert.deepEqual(await heard(chat), [1, "ana"]);
  });

  test("the prompt of an agent that a guard's tool starts is not the person's", async () => {
    const { agent, chat } = await setUp([...HEARS, { name: "ask" }, { name: "tell" }]);
    const ask = () => agent.run(new Script(), said("eve"));
    await chat.call("ask", {}, ask);
    const [guard] = await chat.calls([{ tool: "tell" }]);
    const told = guard!.stream(async function* () {
      yield await ask();
    });
    for await (const pauses of told) assert.deepEqual(pauses, []);
    assert.deepEqual(await heard(chat), [0]);
  });

  test("another branch of the thread does not make an update look new", async () => {
    const { agent, chat } = await setUp(HEARS);
    const made = agent.make(new Script());
    const thread = { configurable: { thread_id: "c" } };
    await made.invoke(said("ana"), thread);
    const { config } = await made.graph.getState(thread);
    const branch = await made.graph.updateState(config, said("eve"));
    await made.invoke(said("bob"), config as never);
    await made.invoke({ messages: [] }, { ...branch, durability: "exit" } as never);
    assert.deepEqual(await heard(chat), [2, "ana", "bob"]);
  });

  test("a sub-agent's prompt is not the person's, whoever starts it, on whichever thread", async () => {
    const { agent, client, before, tools, chat } = await setUp(HEARS);
    const inner = new Agent(LOOPS.invoke, client, "d");
    const ask = async () => {
      await inner.make(new Script()).invoke(said("eve"));
      await inner.run(new Script(), said("eve"));
      return undefined;
    };
    before.sign_in = ask;
    await agent.run(
      new Script(SIGN_IN),
      said("ana"),
      using(createMiddleware({ name: "Ask", afterAgent: ask })),
    );
    const config = { configurable: { thread_id: "c" } };
    await createAgent({ model: new Script(SIGN_IN), tools: [tools.sign_in!] }).invoke(
      said("Go."),
      config,
    );
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("ask", ask)
      .addEdge(START, "ask")
      .addEdge("ask", END);
    await graph.compile().invoke(said("Go."), config);
    assert.deepEqual(agent.shop.effects, ["sign_in", "sign_in"]);
    assert.deepEqual([await heard(chat), await heard(client.conversation("d"))], [[1, "ana"], [0]]);
  });
});
