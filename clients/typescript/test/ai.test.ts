// The scenarios of every adapter, and the SDK's own paths. It runs under versions 6 and 7.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as ai from "ai";
import { Client, InvalidArgument, Unavailable } from "toollatch";
import { declareFailed, latched, TooManyRefusals } from "toollatch/ai";
import { z } from "zod";
import {
  Agent,
  answered,
  type Call,
  LOOPS,
  Script,
  type Settings,
  Shop,
  type Turn,
} from "./agent.js";
import { CLOSE, ONCE, PAY, REFUND, RULES, scenarios, SIGN_IN } from "./scenarios.js";
import { history, PATIENCE_MS, Sidecar } from "./sidecar.js";

const GO: ai.ModelMessage[] = [{ role: "user", content: "Go." }];
const FROM_VERSION_7 = { skip: !("toolSearch" in ai) };
const yes = () => true;

/** Like a database row, it shows nothing of itself to JSON. */
class Row {
  readonly #id: number;
  constructor(id: number) {
    this.#id = id;
  }
  get id() {
    return this.#id;
  }
}

const sidecar = await new Sidecar().start();
after(() => sidecar.remove());

for (const [name, loop] of Object.entries(LOOPS)) {
  async function setUp(rules: object = RULES) {
    const client = await sidecar.client(rules);
    const chat = client.conversation("c");
    const agent = new Agent(loop, chat);
    const refusal = async ([tool, args]: Call) =>
      (await chat.admit(tool, args, { dryRun: true })).message;
    const { effects, before, tools } = agent.shop;
    return { client, chat, agent, effects, before, tools, refusal, play: agent.play.bind(agent) };
  }

  scenarios(name, sidecar, {
    agentOn: (client, id, options) => new Agent(loop, client.conversation(id, options)),
    declareFailed,
  });

  describe(`${name}: rules`, () => {
    test("an empty list", async () => {
      const { play, refusal } = await setUp([{ name: "close", rerun: "disabled" }]);
      const script = await play([CLOSE, CLOSE], { settings: { toolChoice: "required" } });
      assert.deepEqual(script.offered, [["close"], [], []]);
      assert.deepEqual(script.results, ["did close", await refusal(CLOSE)]);
    });

    test("one Query a turn, and one Admit a call", async (t) => {
      const { play, chat } = await setUp();
      const spies = (["query", "calls", "admitAll"] as const).map((method) =>
        t.mock.method(chat, method),
      );
      await play([SIGN_IN, [PAY, CLOSE], CLOSE]);
      assert.deepEqual(
        spies.map((spy) => spy.mock.callCount()),
        [4, 4, 0],
      );
    });

    test("a model that repeats a refused call is stopped", async () => {
      const { play } = await setUp();
      for (const maxRefusals of [undefined, 2]) {
        const script = new Script(...Array<Turn>(9).fill(PAY));
        await assert.rejects(play(script, { maxRefusals }), TooManyRefusals);
        assert.equal(script.offered.length, maxRefusals ?? 5);
      }
    });
  });

  describe(`${name}: outcomes and values`, () => {
    test("an aborted tool may have had an effect", async () => {
      const { chat, tools } = await setUp();
      const controller = new AbortController();
      const close = ai.tool({
        inputSchema: z.object({}),
        execute: (_, { abortSignal }) => (
          controller.abort(),
          sleep(PATIENCE_MS, "", { signal: abortSignal })
        ),
      });
      const settings = latched(chat, {
        model: new Script(CLOSE),
        tools: { ...tools, close },
        abortSignal: controller.signal,
      });
      await loop(settings, GO).catch(() => {}); // not every loop of version 6 throws
      while ((await history(chat))[0] === "close pending") await sleep(5);
      assert.deepEqual(await history(chat), ["close unknown"]);
    });

    test("the same call, however it is spelled", async () => {
      const spellings: [z.ZodType, ...string[]][] = [
        [z.coerce.number(), "7", '"7"', "8"],
        [
          z.array(z.object({ id: z.coerce.number(), key: z.number().default(Math.random) })),
          '[{"id":7}]',
          '[{"id":"7"}]',
          '[{"id":8}]',
        ],
        [
          z.coerce.bigint().transform(String),
          '"9007199254740993"',
          '"09007199254740993"',
          '"9007199254740992"',
        ],
        [
          z.coerce.date(),
          '"2030-01-01T12:00:00Z"',
          '"2030-01-01T13:00+01:00"',
          '"2030-01-01T12:00+01:00"',
        ],
        [
          z.array(z.string()).transform((all) => new Set(all)),
          '["a","b"]',
          '["b","a","b"]',
          '["a"]',
        ],
        [
          z.object({ no: z.string(), tags: z.array(z.string()).default([]) }),
          '{"no":"1"}',
          '{"no":"1","tags":[],"x":1}',
          '{"no":"2"}',
        ],
        [z.number().transform((id) => new Row(id)), "7", "7", "8"],
      ];
      for (const [value, ...texts] of spellings) {
        const { play, agent } = await setUp([{ name: "pay", ...ONCE }]);
        const schema = z.object({ value, currency: z.string().default("USD") });
        const inputSchema = ai.jsonSchema(
          { type: "object" },
          { validate: (input) => ({ success: true, value: schema.parse(input) }) },
        );
        agent.shop.tools.pay = ai.tool({ inputSchema, execute: () => "paid" });
        const turns = texts.map((text, n): Call => [
          "pay",
          `{"value": ${text}${n === 1 ? ', "currency": "USD"' : ""}}`,
        ]);
        const script = await play(turns);
        assert.deepEqual(
          script.results.map((result) => result === "paid"),
          [true, false, true],
          texts[0],
        );
      }
    });

    test("the model's own text is sent, although the SDK rounds its long integers", async () => {
      const { play, agent, chat, effects } = await setUp([{ name: "pay", ...ONCE }]);
      agent.shop.tools.pay = agent.shop.tool(
        "pay",
        z.object({ id: z.number(), key: z.number().default(Math.random) }),
      );
      const long: Call = ["pay", '{"id": 9007199254740993}'];
      await play([long, long]);
      assert.equal(effects.length, 1);
      const allowed = async (text: string) =>
        (await chat.admit("pay", text, { dryRun: true })).allowed;
      assert.deepEqual(
        [await allowed('{"id": 9007199254740993}'), await allowed('{"id": 9007199254740994}')],
        [false, true],
      );
    });

    test("a repaired call is judged as repaired", async () => {
      const { play, effects } = await setUp([{ name: "pay", ...ONCE }]);
      const repairs = [7, 8, 7];
      const settings: Settings = {
        experimental_repairToolCall: ({ toolCall }) =>
          Promise.resolve({ ...toolCall, input: `{"invoice": ${repairs.shift()}}` }),
      };
      await play(Array<Call>(3).fill(["pay", "{"]), { settings });
      assert.deepEqual(effects, ["pay 7", "pay 8"]);
    });

    test("rules read a result that is returned, streamed or an MCP server's", async () => {
      type Input = { invoice: number };
      const found = ({ invoice }: Input) => ({ open: invoice === 7 });
      async function* streams(input: Input) {
        yield await sleep(0, { open: true });
        yield found(input);
      }
      const remote = (input: Input) => ({
        content: [{ type: "text", text: JSON.stringify(found(input)) }],
      });
      for (const execute of [found, streams, (input: Input) => streams(input), remote]) {
        const { play, tools, effects } = await setUp([
          { name: "look_up", keep: { open: { key: "args.invoice", value: "result.open" } } },
          { name: "pay", require: ["kept.open(args.invoice)"] },
        ]);
        tools.look_up = { inputSchema: z.object({ invoice: z.number() }), execute };
        await play(
          [7, 8].flatMap((invoice) => ["look_up", "pay"].map((tool): Call => [tool, { invoice }])),
        );
        assert.deepEqual(effects, ["pay 7"]);
      }
    });

    test("an MCP error about another tool, or about no answer, frees nothing", async () => {
      const { play, tools, chat, client } = await setUp();
      await client.register({
        tools: [{ name: "close", failsWhen: "result.contains('MCP')" }],
        unlisted: "allow",
      });
      const errors = [
        "Error executing tool audit: 1 validation error for auditArguments",
        "MCP error -32001: Request timed out",
        "MCP says no",
      ];
      tools.close = ai.dynamicTool({
        inputSchema: ai.jsonSchema({ type: "object" }),
        execute: () => ({ isError: true, content: [{ type: "text", text: errors.shift() }] }),
      });
      await play([CLOSE, CLOSE, CLOSE]);
      assert.deepEqual(await history(chat), ["close unknown", "close unknown", "close failed"]);
    });

    test("an MCP server's error is unknown, unless it rejected the arguments", async () => {
      const { play, tools, chat } = await setUp();
      const errors = [
        "Error executing tool close: 1 validation error for closeArguments",
        "Declined.",
      ];
      tools.close = ai.dynamicTool({
        inputSchema: ai.jsonSchema({ type: "object" }),
        execute: () => ({ isError: true, content: [{ type: "text", text: errors.shift() }] }),
      });
      await play([CLOSE, CLOSE, CLOSE]);
      assert.deepEqual(await history(chat), ["close failed", "close unknown"]);
    });
  });

  describe(`${name}: schemas`, () => {
    test("a bare JSON Schema is read as a server would read it", async () => {
      const rule = { name: "settle", require: ["size(args.signers) >= 2"], ...ONCE };
      const { play, tools } = await setUp([rule]);
      const inputSchema = ai.jsonSchema({
        type: "object",
        properties: {
          signers: { anyOf: [{ type: "array" }, { type: "null" }] },
          order: { type: "integer" },
          currency: { type: "string", default: "USD" },
        },
      });
      tools.settle = ai.tool({ inputSchema, execute: () => "settled" });
      const calls = [
        { signers: '["bo"]', order: 7 },
        { signers: '["al", "bo"]', order: 7 },
        { signers: ["al", "bo"], order: "7", currency: "USD" },
        { signers: ["al", "bo"], order: 7, currency: "EUR" },
      ];
      const { results } = await play(calls.map((args): Call => ["settle", args]));
      assert.deepEqual(
        results.map((result) => result === "settled"),
        [false, true, false, true],
      );
    });

    for (const [kind, zip, calls] of [
      ["string", z.string(), 2],
      ["any", z.any(), 1],
    ] as const) {
      test(`"01234" and "1234" make ${calls} as ${kind}`, async () => {
        const { agent, play, tools, effects } = await setUp([{ name: "ship", ...ONCE }]);
        tools.ship = agent.shop.tool("ship", z.object({ zip }));
        await play(["01234", "1234"].map((zip): Call => ["ship", { zip }]));
        assert.equal(effects.length, calls);
      });
    }
  });

  describe(`${name}: approval`, () => {
    for (const approved of [true, false]) {
      test(`nothing is reserved until a person says ${approved}`, async () => {
        const { play, chat, effects } = await setUp();
        const asked: unknown[] = [];
        const decide = async (...call: unknown[]) => (
          asked.push([call, await history(chat), [...effects]]),
          approved
        );
        const script = await play([REFUND], { decide });
        assert.deepEqual(asked, [[REFUND, [], []]]);
        assert.deepEqual(await history(chat), approved ? ["refund succeeded"] : []);
        assert.deepEqual(script.results, [approved ? "did refund 7" : "execution-denied"]);
      });
    }

    test("a group asks for approval of some calls", async (t) => {
      const { play, chat, effects } = await setUp([
        { name: "pay" },
        { name: "large", covers: ["p*"], needsApproval: "args.invoice > 500" },
      ]);
      const [decide, calls] = [t.mock.fn(yes), t.mock.method(chat, "calls")];
      await play([PAY, ["pay", { invoice: 900 }]], { decide, approver: "ana" });
      assert.deepEqual([decide.mock.callCount(), effects], [1, ["pay 7", "pay 900"]]);
      assert.deepEqual(
        calls.mock.calls.map((call) => call.arguments[0][0]!.approver),
        [undefined, "ana"],
      );
    });

    async function approved(
      turn: Turn = REFUND,
      decide: (tool: string, input: unknown) => boolean = yes,
    ) {
      const given = await setUp([{ name: "refund", needsApproval: true }]);
      const paused = await given.agent.run(new Script(turn), GO);
      return { ...given, messages: [...paused, await answered(paused, decide)] };
    }

    test("messages that are sent again, or twice at once, run the call once", async () => {
      const { agent, effects, messages } = await approved();
      await Promise.all([agent.run(new Script(), messages), agent.run(new Script(), messages)]);
      const script = new Script();
      await agent.run(script, messages);
      assert.match(script.results[0]!, /approval has been used/);
      assert.deepEqual(effects, ["refund 7"]);
    });

    test("an approval covers no changed call, and no other conversation", async () => {
      const { agent, client, effects, messages } = await approved();
      const changed = JSON.stringify(messages).replaceAll('"invoice":7', '"invoice":700');
      await assert.rejects(
        agent.run(new Script(), JSON.parse(changed) as ai.ModelMessage[]),
        /signature/i,
      );
      agent.chat = client.conversation("d");
      await assert.rejects(agent.run(new Script(), messages), /signature/i);
      assert.deepEqual(effects, []);
    });

    test("a secret of the host's own covers no other conversation either", async () => {
      const { agent, chat, effects } = await setUp();
      const options = { settings: { experimental_toolApprovalSecret: "secret" } };
      const paused = await agent.run(new Script(REFUND), GO, options);
      const messages = [...paused, await answered(paused, yes)];
      agent.chat = await chat.fork("fork");
      await assert.rejects(agent.run(new Script(), messages, options), /signature/i);
      agent.chat = chat;
      await assert.rejects(agent.run(new Script(), messages), /signature/i);
      await agent.run(new Script(), messages, options);
      assert.deepEqual(effects, ["refund 7"]);
    });

    test("a no is final", async () => {
      const { agent, effects, messages } = await approved(REFUND, () => false);
      await agent.run(new Script(), messages);
      const [paused, script] = [messages.slice(0, -1), new Script()];
      await agent.run(script, [...paused, await answered(paused, yes)]);
      assert.match(script.results[0]!, /declined/);
      assert.deepEqual(effects, []);
    });

    test("a later call with the same id needs its own approval", async () => {
      const call: Call = ["refund", { invoice: 7 }, "call_0"];
      const { agent, effects, messages } = await approved(call);
      const later = await agent.run(new Script(call), messages);
      assert.equal((await answered(later.slice(messages.length), yes)).content.length, 1);
      assert.deepEqual(effects, ["refund 7"]);
    });

    test("a yes to one call does not run another of the same id", async () => {
      const answers = [true, false];
      const turn = [7, 700].map((invoice): Call => ["refund", { invoice }, "call_0"]);
      const { agent, effects, messages } = await approved(turn, () => answers.shift()!);
      await agent.run(new Script(), messages).catch(() => {});
      assert.ok(!effects.includes("refund 700"));
    });

    test("a tool's own needsApproval still asks", async () => {
      const { play, tools, effects } = await setUp();
      tools.close = { ...tools.close!, needsApproval: true };
      await play([CLOSE], { decide: () => false });
      await play([CLOSE], { decide: yes });
      assert.deepEqual(effects, ["close"]);
    });

    test(
      "the host's own policy can say no, but cannot stand in for a person",
      FROM_VERSION_7,
      async (t) => {
        const policies: [Settings["toolApproval"], number][] = [
          [() => "approved", 1],
          [() => undefined, 1],
          [{ refund: "approved" }, 1],
          [{ refund: () => "not-applicable" }, 1],
          [{ close: "denied" }, 1],
          [{ refund: "denied" }, 0],
        ];
        for (const [toolApproval, count] of policies) {
          const { agent, effects } = await setUp();
          const paused = await agent.run(new Script(REFUND), GO, { settings: { toolApproval } });
          assert.equal(effects.length, 0);
          if (count === 0) continue;
          const decide = t.mock.fn(yes);
          await agent.run(new Script(), [...paused, await answered(paused, decide)], {
            settings: { toolApproval },
          });
          assert.deepEqual([decide.mock.callCount(), effects], [1, ["refund 7"]]);
        }
      },
    );
  });

  describe(`${name}: other paths to a tool`, () => {
    test("the host's own prepareStep, model and activeTools hold", async () => {
      const { play, effects } = await setUp();
      const model = new Script(PAY, CLOSE);
      await play([], {
        settings: { prepareStep: () => ({ model, activeTools: ["sign_in", "pay"] }) },
      });
      assert.deepEqual([model.offered[0], effects], [["sign_in"], []]);
    });

    test("a choice of a hidden tool is left to the model", async () => {
      const { play } = await setUp();
      const script = await play([], {
        settings: { toolChoice: { type: "tool", toolName: "pay" } },
      });
      assert.deepEqual(script.requests[0]!.toolChoice, { type: "auto" });
    });

    const external = { inputSchema: z.object({}) } as ai.Tool;
    const hosted = {
      ...external,
      type: "provider",
      id: "script.close",
      args: {},
      isProviderExecuted: true,
    } as ai.Tool;

    test("a rule that could not be enforced is an error, before the model is asked", async () => {
      const ruled = [
        [{ name: "close", rerun: "disabled" }],
        [{ name: "close" }, { name: "pay", blockedBy: ["close"] }],
        [{ name: "close" }, { name: "risky", covers: ["cl*"], maxRuns: 1 }],
      ];
      for (const close of [external, hosted]) {
        for (const rules of ruled) {
          const script = new Script(CLOSE);
          const played = (await setUp(rules)).play(script, { settings: { tools: { close } } });
          await assert.rejects(
            played,
            (error) => error instanceof InvalidArgument && error.message.includes("'close'"),
          );
          assert.equal(script.requests.length, 0);
        }
        const { play } = await setUp([{ name: "close", description: "Closes." }]);
        assert.deepEqual((await play([], { settings: { tools: { close } } })).offered, [["close"]]);
      }
    });

    test("a tool with no execute that the rules do not name is never handed out", async () => {
      const { play, tools } = await setUp(RULES.slice(0, 1));
      tools.close = external;
      const script = await play([CLOSE], { hide: false });
      assert.deepEqual(script.offered[0], ["sign_in", "pay", "refund"]);
      assert.match(script.results[0]!, /unavailable tool/);
    });

    test("a tool that a search finds is judged", FROM_VERSION_7, async () => {
      const { play, tools, effects } = await setUp();
      Object.assign(tools, {
        search: ai.toolSearch(),
        close: { ...tools.close, deferLoading: true },
      });
      const script = await play([["search", { query: "close" }], CLOSE, CLOSE]);
      assert.deepEqual(
        script.offered.map((names) => names.includes("close")),
        [false, true, false, false],
      );
      assert.deepEqual(effects, ["close"]);
    });

    test("a tool that calls tools is judged, and so are they", FROM_VERSION_7, async () => {
      const { play, tools, chat } = await setUp([...RULES, { name: "code", rerun: "disabled" }]);
      const bind = (inner: ai.ToolSet) =>
        ai.tool({
          inputSchema: z.object({}),
          execute: async (_, execution) => {
            const calls = ["close", "close", "refund"].map(
              (tool) => inner[tool]!.execute!({}, execution) as Promise<unknown>,
            );
            return (await Promise.allSettled(calls)).length;
          },
        });
      tools.code = Object.defineProperty(bind({}), "experimental_toolCaller", {
        value: { type: "local", bind },
      });
      const experimental_toolCallers = { close: ["code"], refund: ["code"] } as never;
      await play([["code"], ["code"]], { settings: { experimental_toolCallers } });
      assert.deepEqual(await history(chat), ["code succeeded", "close succeeded"]);
    });
  });

  test(`${name}: a sidecar that goes down and comes back`, async (t) => {
    const own = await new Sidecar().start();
    t.after(() => own.remove());
    const client = await own.client(RULES);
    const agent = new Agent(loop, client.conversation("c"));
    await agent.play([SIGN_IN, PAY]);

    // Only the Admit meets the outage, and its error must still end the run.
    const hasty = new Client(own.address, { toolset: client.toolset, timeoutMs: 100 }).conversation(
      "c",
    );
    const calls = t.mock.method(agent.chat, "calls", hasty.calls.bind(hasty));
    const script = new Script(CLOSE);
    script.beforeAnswer = () => own.kill();
    await assert.rejects(agent.play(script), Unavailable);
    calls.mock.restore();
    await assert.rejects(new Agent(loop, hasty).play([CLOSE]), Unavailable);

    await own.start("--fast-listen", "127.0.0.1:0");
    assert.match((await agent.play([PAY])).results[0]!, /same arguments/);
    assert.deepEqual(agent.shop.effects, ["sign_in", "pay 7"]);
  });
}

// This is also checked as it compiles: the SDK's types must pass through unchanged.
test("the options keep their types, and a tool still streams", async () => {
  const chat = (await sidecar.client(RULES)).conversation("c");
  const close = ai.tool({
    inputSchema: z.object({}),
    async *execute() {
      yield await sleep(0, { done: false });
      yield { done: true };
    },
  });
  const result = ai.streamText(
    latched(chat, {
      model: new Script(CLOSE),
      tools: { close },
      prompt: "Go.",
      toolChoice: "auto",
      activeTools: ["close"],
      prepareStep: ({ stepNumber }) => ({ toolChoice: stepNumber > 0 ? "none" : "auto" }),
    }),
  );
  const seen: boolean[] = [];
  for await (const part of result.fullStream) {
    if (part.type === "tool-result" && !part.dynamic) seen.push(part.output.done);
  }
  assert.deepEqual(seen, [false, true, true]);
  assert.deepEqual(await history(chat), ["close succeeded"]);
});

test("one agent serves many conversations, with a model that is given by name", async (t) => {
  const client = await sidecar.client(RULES);
  const { tools, effects } = new Shop();
  const script = new Script(CLOSE, [], CLOSE, [], CLOSE);
  globalThis.AI_SDK_DEFAULT_PROVIDER = ai.customProvider({ languageModels: { script } });
  t.after(() => (globalThis.AI_SDK_DEFAULT_PROVIDER = undefined));
  const agent = new ai.ToolLoopAgent({
    model: script,
    tools,
    callOptionsSchema: z.object({ id: z.string() }),
    prepareCall: ({ options, ...call }) =>
      latched(client.conversation(options.id), {
        ...call,
        prepareStep: () => ({ model: "script" }),
      }),
  });
  for (const id of ["c", "d", "c"]) await agent.generate({ prompt: "Go.", options: { id } });
  assert.deepEqual(effects, ["close", "close"]);
});
