// What every adapter must do, in its framework's own loop. See docs/reference/adapters.md.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "toollatch";
import { history } from "./sidecar.js";

/** A tool's name, its arguments as a value or as text, and the provider's id for the call. */
export type Call = [tool: string, args?: object | string, id?: string];
export type Turn = Call | Call[];

export interface PlayOptions {
  hide?: boolean;
  maxRefusals?: number;
  isCleanFailure?: (error: unknown) => boolean;
  /** The person, who answers each request for approval. */
  decide?: (tool: string, input: unknown) => boolean | Promise<boolean>;
}

/** `Given` is what the framework gives a tool beside its input. */
export interface Subject<Given> {
  agentOn: (
    client: Client,
    conversation: string,
    options?: { toolset?: string; context?: Record<string, unknown> },
  ) => {
    /** Its tools are `sign_in`, `pay`, `refund` and `close`. `before[tool]` runs as one starts. */
    shop: { effects: string[]; before: Record<string, (given: Given) => unknown> };
    /** Gives the tools on offer in each turn, and what the model was told of each call. */
    play(turns: Turn[], options?: PlayOptions): Promise<{ offered: string[][]; results: string[] }>;
  };
  declareFailed: (given: Given) => void;
}

export const ONCE = { rerun: "allowedWithDifferentParameters" };
export const RULES = [
  { name: "sign_in" },
  { name: "pay", prerequisites: ["sign_in"], ...ONCE },
  { name: "refund", needsApproval: true, ...ONCE },
  { name: "close", rerun: "disabled" },
];
const ALL = ["sign_in", "pay", "refund", "close"];
export const SIGN_IN: Call = ["sign_in"];
export const CLOSE: Call = ["close"];
export const PAY: Call = ["pay", { invoice: 7 }];
export const REFUND: Call = ["refund", { invoice: 7 }];
const yes = () => true;

class CardDeclined extends Error {}
const isCleanFailure = (error: unknown) => error instanceof CardDeclined;

export function scenarios<Given>(
  name: string,
  sidecar: { client(rules: object): Promise<Client> },
  { agentOn, declareFailed }: Subject<Given>,
): void {
  async function setUp(rules: object = RULES) {
    const client = await sidecar.client(rules);
    const chat = client.conversation("c");
    const agent = agentOn(client, "c");
    const refusal = async ([tool, args]: Call) =>
      (await chat.admit(tool, args, { dryRun: true })).message;
    return { client, chat, refusal, ...agent.shop, play: agent.play.bind(agent) };
  }

  describe(`${name}: scenarios of rules`, () => {
    test("a prerequisite unlocks", async () => {
      const { play, chat } = await setUp();
      const script = await play([SIGN_IN, PAY, CLOSE]);
      assert.deepEqual(script.offered, [["sign_in", "refund", "close"], ALL, ALL, ALL.slice(0, 3)]);
      assert.deepEqual(script.results, ["did sign_in", "did pay 7", "did close"]);
      assert.deepEqual(await history(chat), [
        "sign_in succeeded",
        "pay succeeded",
        "close succeeded",
      ]);
    });

    test("a hidden tool is refused, and the run goes on", async () => {
      const { play, effects, refusal } = await setUp();
      const message = await refusal(PAY);
      const script = await play([PAY, PAY, PAY, SIGN_IN, PAY]);
      assert.deepEqual(script.results, [message, message, message, "did sign_in", "did pay 7"]);
      assert.deepEqual(effects, ["sign_in", "pay 7"]);
    });

    test("a tool that the rules do not name", async () => {
      const { play, client, effects, refusal } = await setUp(RULES.slice(0, 3));
      const script = await play([CLOSE]);
      assert.deepEqual(
        [script.offered[0], script.results],
        [["sign_in", "refund"], [await refusal(CLOSE)]],
      );
      await client.register({ tools: RULES.slice(0, 3), unlisted: "allow" });
      assert.deepEqual((await play([CLOSE])).offered[0], ["sign_in", "refund", "close"]);
      assert.deepEqual(effects, ["close"]);
    });

    test("identical payments in one turn pay once", async () => {
      const { play, chat, effects } = await setUp();
      const script = await play([SIGN_IN, [PAY, PAY, ["pay", { invoice: 8 }]], [CLOSE, CLOSE]]);
      assert.deepEqual(effects.sort(), ["close", "pay 7", "pay 8", "sign_in"]);
      assert.equal(script.results.length, 6);
      assert.equal((await history(chat)).length, 4);
    });

    for (const hide of [true, false]) {
      test(`a dependent call in the same turn waits, with hide ${hide}`, async () => {
        const { play, effects, before } = await setUp();
        before.sign_in = () => sleep(20);
        await play([[SIGN_IN, PAY], PAY], { hide });
        assert.deepEqual(effects, ["sign_in", "pay 7"]);
      });
    }

    test("shadow mode pauses and refuses nothing", async () => {
      const { play, effects } = await setUp({ tools: RULES, mode: "shadow" });
      assert.deepEqual((await play([PAY, REFUND])).offered, [ALL, ALL, ALL]);
      assert.deepEqual(effects, ["pay 7", "refund 7"]);
    });

    test("two conversations at once", async () => {
      const { play, client } = await setUp();
      const other = agentOn(client, "d");
      const [first, second] = await Promise.all([
        play([SIGN_IN, PAY, CLOSE]),
        other.play([SIGN_IN, PAY]),
      ]);
      assert.deepEqual([first.results[1], second.results[1]], ["did pay 7", "did pay 7"]);
      assert.deepEqual([first.offered.at(-1), second.offered.at(-1)], [ALL.slice(0, 3), ALL]);
    });

    test("a fixed list only refuses", async () => {
      const { play, refusal } = await setUp();
      const script = await play([PAY, CLOSE], { hide: false });
      assert.deepEqual(
        [script.offered, script.results],
        [
          [ALL, ALL, ALL],
          [await refusal(PAY), "did close"],
        ],
      );
    });

    test("another toolset, and the context", async () => {
      const { client } = await setUp();
      const toolset = `other ${client.toolset}`;
      await client.register([{ name: "pay", require: ["context.staff"] }], toolset);
      for (const staff of [false, true]) {
        const agent = agentOn(client, "c", { toolset, context: { staff } });
        assert.deepEqual((await agent.play([PAY])).offered[0], staff ? ["pay"] : []);
        assert.deepEqual(agent.shop.effects, staff ? ["pay 7"] : []);
      }
    });

    test("refusals count only if identical and in a row, and the turn finishes", async () => {
      const { play, chat } = await setUp();
      await play([PAY, ["pay", { invoice: 8 }], CLOSE, PAY, SIGN_IN], { maxRefusals: 2 });
      await assert.rejects(play([Array<Call>(9).fill(PAY)]), /'pay' 5 times/);
      assert.deepEqual(await history(chat), [
        "close succeeded",
        "sign_in succeeded",
        "pay succeeded",
      ]);
    });
  });

  describe(`${name}: scenarios of outcomes`, () => {
    test("a payment that throws is then refused", async () => {
      const { play, chat, before, effects, refusal } = await setUp();
      before.pay = () => Promise.reject(new Error("the bank is down"));
      await play([SIGN_IN, PAY], { isCleanFailure });
      assert.deepEqual(await history(chat), ["sign_in succeeded", "pay unknown"]);
      assert.deepEqual([(await play([PAY])).results, effects], [[await refusal(PAY)], ["sign_in"]]);
    });

    test("a clean failure, a declared one and one that failsWhen knows may be tried again", async () => {
      const { play, chat, before } = await setUp([
        { name: "pay", ...ONCE, failsWhen: "result == 'no funds'" },
      ]);
      const endings = [
        () => Promise.reject(new CardDeclined()),
        declareFailed,
        () => Promise.reject(new Error("no funds")),
        yes,
      ];
      for (const ending of endings) {
        before.pay = ending;
        await play([PAY], { isCleanFailure });
      }
      assert.deepEqual(await history(chat), [
        "pay failed",
        "pay failed",
        "pay failed",
        "pay succeeded",
      ]);
    });

    test("arguments that do not fit use up nothing", async () => {
      const { play, effects } = await setUp([{ name: "pay", rerun: "disabled" }]);
      await play([["pay", { invoce: 7 }], PAY]);
      assert.deepEqual(effects, ["pay 7"]);
    });

    test("calls that share an id are each judged as themselves", async () => {
      const { play, effects } = await setUp([{ name: "pay", ...ONCE }]);
      const pay = (invoice: number): Call => ["pay", { invoice }, "call_0"];
      await play([[pay(7), pay(8)], pay(9), pay(7)]);
      assert.deepEqual(effects.sort(), ["pay 7", "pay 8", "pay 9"]);
    });

    for (const rerun of ["disabled", "allowedWithDifferentParameters"]) {
      test(`a duplicate gets the earlier result, with rerun ${rerun}`, async () => {
        const { play, effects } = await setUp([{ name: "pay", rerun, keepResult: true }]);
        assert.match((await play([PAY, PAY])).results[1]!, /earlier call was:\ndid pay 7$/);
        assert.deepEqual(effects, ["pay 7"]);
      });
    }
  });

  describe(`${name}: scenarios of approval`, () => {
    test("a no stands although the rules stop asking", async () => {
      const { play, client, effects } = await setUp();
      await play([REFUND], {
        decide: () => client.register([{ name: "refund" }]).then(() => false),
      });
      assert.deepEqual(effects, []);
    });

    test("nobody is asked about a call that could not run", async (t) => {
      const { play, effects } = await setUp();
      const decide = t.mock.fn(yes);
      await play([REFUND, REFUND], { decide });
      assert.deepEqual([decide.mock.callCount(), effects], [1, ["refund 7"]]);
    });

    for (const rerun of ["disabled", "allowedWithDifferentParameters"]) {
      test(`an approved call is judged again, with rerun ${rerun}`, async () => {
        const { play, chat, effects, refusal } = await setUp([
          { name: "refund", needsApproval: true, rerun },
        ]);
        const script = await play([REFUND], {
          decide: () => chat.call("refund", REFUND[1], yes, { approved: true }),
        });
        assert.deepEqual([script.results, effects], [[await refusal(REFUND)], []]);
      });
    }

    test("a resumed turn runs each call once", async () => {
      const { play, effects } = await setUp();
      const turn: Call[] = [
        SIGN_IN,
        REFUND,
        REFUND,
        ["refund", { invoice: 8 }],
        ["refund", { invoice: "9" }],
      ];
      const script = await play([turn], {
        decide: (_, input) => (input as { invoice: number }).invoice !== 8,
      });
      assert.deepEqual(effects.sort(), ["refund 7", "refund 9", "sign_in"]);
      assert.equal(script.results.length, 5);
    });

    test("a model that keeps asking is stopped, if it is the same call in a row", async (t) => {
      const { play } = await setUp();
      const decide = t.mock.fn(() => false);
      const turns: Turn[] = [REFUND, CLOSE, REFUND, ["refund", { invoice: 8 }], REFUND, REFUND];
      await assert.rejects(play(turns, { decide, maxRefusals: 2 }), { name: "TooManyRefusals" });
      assert.equal(decide.mock.callCount(), 4);
    });
  });
}
