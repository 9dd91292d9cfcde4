// What the LangChain.js adapter adds to a turn: `make bench-langchain-js`.
//
//   node langchain.js [ROUNDS]
//
// A turn is one request to a scripted model, and one call of a tool that does nothing. The agents
// take turns, so that all meet the same noise, and their medians are compared.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { createAgent, createMiddleware, tool } from "langchain";
import { z } from "zod";
import type { Conversation } from "../src/index.js";
import { latched } from "../src/langchain/index.js";
import { Sidecar } from "../test/sidecar.js";

const TARGET_MS = 0.4;
const TURNS = 4; // a run; the framework slows down as its history grows
const WARM_UP_ROUNDS = 100;
const ROUNDS = Number(process.argv[2] ?? 400);
const NAMES = Array.from({ length: 80 }, (_, number) => `tool_${number}`);
const ARGUMENTS = { invoice: 7, memo: "for January" };

let starts: number[] = []; // of the tool, in this run
let lastId = 0;

class Model extends BaseChatModel {
  constructor(private readonly chat?: Conversation) {
    super({});
  }

  _llmType() {
    return "script";
  }

  override bindTools() {
    return this;
  }

  async _generate() {
    await this.chat?.query();
    const call = { name: NAMES[0]!, args: { ...ARGUMENTS }, id: `call_${++lastId}` };
    const message = new AIMessage({ content: "", tool_calls: starts.length < TURNS ? [call] : [] });
    return { generations: [{ text: "", message }] };
  }
}

/** With `chat`, the model and the tool make an adapter's three calls themselves. */
function params(chat?: Conversation) {
  const work = () => (starts.push(performance.now()), "paid");
  const schema = z.object({ invoice: z.number(), memo: z.string() });
  const tools = NAMES.map((name) =>
    tool((input) => (chat ? chat.call(name, input, work) : work()), { name, schema }),
  );
  return { model: new Model(chat), tools };
}

function median(values: number[]): number {
  return Float64Array.from(values).sort()[values.length >> 1]!;
}

const sidecar = await new Sidecar().start("--state", "memory"); // a disk would only add noise
try {
  // No tool is hidden: that would save time.
  const last = NAMES.at(-1)!;
  const client = await sidecar.client(
    NAMES.map((name) => ({ name, blockedBy: name === last ? [] : [last] })),
  );
  const idle = createMiddleware({
    name: "Idle",
    wrapModelCall: (request, handler) => handler(request),
    wrapToolCall: (request, handler) => handler(request),
  });
  const agents = [
    createAgent(params()),
    createAgent(params(client.conversation("bare"))),
    createAgent({ ...params(), middleware: [idle] }),
    createAgent(latched(client, params())),
  ].map((agent) => ({ agent, turns: [] as number[], runs: [] as number[] }));

  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const { agent, turns, runs } of agents) {
      starts = [];
      const began = performance.now();
      await agent.invoke(
        { messages: [{ role: "user", content: "Go." }] },
        { configurable: { thread_id: "c" } },
      );
      if (starts.length !== TURNS) throw new Error(`${starts.length} calls ran, not ${TURNS}`);
      if (round < 0) continue;
      runs.push(performance.now() - began);
      turns.push(...starts.slice(1).map((start, at) => start - starts[at]!));
    }
  }

  type Four = [own: number, bare: number, idle: number, adapted: number];
  const [own, bare, withIdle, adapted] = agents.map(({ turns }) => median(turns)) as Four;
  const [, bareRun, , adaptedRun] = agents.map(({ runs }) => median(runs)) as Four;
  const rows: [string, number][] = [
    ["LangChain's own time", own],
    ["The three bare calls add", bare - own],
    [`The adapter adds beyond them (target: ${TARGET_MS} ms)`, adapted - bare],
    ["A middleware that does nothing adds", withIdle - own],
    [`The adapter adds to a whole run of ${TURNS} calls, beyond them`, adaptedRun - bareRun],
  ];
  console.log(`| At ${NAMES.length} tools | ms | Of a turn |\n|---|--:|--:|`);
  for (const [title, ms] of rows)
    console.log(`| ${title} | ${ms.toFixed(2)} | ${((100 * ms) / own).toFixed(0)}% |`);
} finally {
  await sidecar.remove();
}
