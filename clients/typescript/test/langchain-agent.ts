// A shop's tools and a scripted model, in each of LangChain's own loops.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { ChatGenerationChunk } from "@langchain/core/outputs";
import { AIMessage, AIMessageChunk, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ClientTool, ToolRunnableConfig } from "@langchain/core/tools";
import { Command, type Interrupt, MemorySaver } from "@langchain/langgraph";
import { createAgent, type CreateAgentParams, type ReactAgent, tool } from "langchain";
import type { Client } from "toollatch";
import {
  type ApprovalAnswer,
  type ApprovalRequest,
  latched,
  type LatchOptions,
} from "toollatch/langchain";
import { z } from "zod";
import type { Call, PlayOptions, Turn } from "./scenarios.js";

export type Pause = Required<Pick<Interrupt<ApprovalRequest>, "id" | "value">>;
type Input = Parameters<ReactAgent["invoke"]>[0];
type Config = {
  configurable: object;
  recursionLimit: number;
  signal?: AbortSignal;
  context?: never;
};

let lastId = 0;

/** A model's turns, and what it was given. */
export class Script extends BaseChatModel {
  readonly offered: string[][] = [];
  readonly choices: unknown[] = [];
  /** The messages of its last request. */
  seen: BaseMessage[] = [];
  readonly #turns: Turn[];
  readonly #ids: string[] = [];

  constructor(...turns: Turn[]) {
    super({});
    this.#turns = turns;
  }

  /** What it was told of its own calls. */
  get results(): string[] {
    return this.seen
      .filter((message) => ToolMessage.isInstance(message))
      .filter((message) => this.#ids.includes(message.tool_call_id))
      .map((message) => message.text);
  }

  _llmType() {
    return "script";
  }

  override bindTools(
    tools: { name?: string; type?: string }[],
    options?: { tool_choice?: unknown },
  ) {
    this.offered.push(tools.map(({ name, type }) => name ?? type!));
    this.choices.push(options?.tool_choice);
    return this;
  }

  _generate(messages: BaseMessage[]) {
    this.seen = messages;
    const turn = this.#turns.shift() ?? [];
    const calls = (typeof turn[0] === "string" ? [turn] : turn) as Call[];
    const tool_calls = calls.map(([name, args = {}, id = `call_${++lastId}`]) => {
      this.#ids.push(id);
      return { name, args: structuredClone(args) as object, id };
    });
    const text = calls.length > 0 ? "" : "Done.";
    return Promise.resolve({
      generations: [{ text, message: new AIMessage({ content: text, tool_calls }) }],
    });
  }

  override async *_streamResponseChunks(messages: BaseMessage[]) {
    const { text, message } = (await this._generate(messages)).generations[0]!;
    const chunks = message.tool_calls!.map((call, index) => ({
      ...call,
      args: JSON.stringify(call.args),
      index,
      type: "tool_call_chunk" as const,
    }));
    yield new ChatGenerationChunk({ text, message: new AIMessageChunk(text) });
    yield new ChatGenerationChunk({
      text: "",
      message: new AIMessageChunk({ content: "", tool_call_chunks: chunks }),
    });
  }
}

/** `effects` is what really happened. `before[tool]` runs at the start of that tool. */
export class Shop {
  readonly effects: string[] = [];
  readonly before: Record<string, (runtime: ToolRunnableConfig) => unknown> = {};
  readonly tools: Record<string, ClientTool> = {
    sign_in: this.tool("sign_in", z.object({})),
    pay: this.tool("pay", z.object({ invoice: z.coerce.number() })),
    refund: this.tool("refund", z.object({ invoice: z.coerce.number() })),
    close: this.tool("close", z.object({})),
  };

  tool(name: string, schema: z.ZodObject, fields: { returnDirect?: boolean } = {}): ClientTool {
    const work = async (input: Record<string, unknown>, runtime: ToolRunnableConfig) => {
      await this.before[name]?.(runtime);
      const effect = [name, ...Object.values(input).map(String)].join(" ");
      this.effects.push(effect);
      return `did ${effect}`;
    };
    return tool(work, { name, schema, ...fields });
  }
}

/** Runs until the model stops or calls wait for approval, and gives those. */
export type Loop = (agent: ReactAgent, input: Input, config: Config) => Promise<Pause[]>;

export const LOOPS = {
  invoke: async (agent, input, config) =>
    ((await agent.invoke(input, config)).__interrupt__ ?? []) as Pause[],
  stream: async (agent, input, config) => {
    const pauses = new Map<string, Pause>();
    const streamMode = ["updates" as const, "messages" as const];
    for await (const [, chunk] of await agent.stream(input, { ...config, streamMode })) {
      for (const pause of (chunk as { __interrupt__?: Pause[] }).__interrupt__ ?? [])
        pauses.set(pause.id, pause);
    }
    return [...pauses.values()];
  },
} satisfies Record<string, Loop>;

export interface Options extends LatchOptions, PlayOptions {
  params?: Partial<CreateAgentParams> & Pick<Parameters<typeof latched>[1], "middleware">;
  config?: Partial<Config>;
}

export class Agent {
  readonly shop = new Shop();
  checkpointer: MemorySaver | undefined = new MemorySaver();

  constructor(
    private readonly loop: Loop,
    private readonly client: Client,
    public thread: string,
    private readonly options: LatchOptions = {},
  ) {}

  make(model: Script, { params, ...options }: Options = {}): ReactAgent {
    const all = {
      tools: Object.values(this.shop.tools),
      checkpointer: this.checkpointer,
      ...params,
      model,
    };
    return createAgent(latched(this.client, all, { ...this.options, ...options }) as never);
  }

  /** One run of an agent that is made anew, as in another process. */
  run(model: Script, input: unknown, options: Options = {}): Promise<Pause[]> {
    const config = {
      configurable: { thread_id: this.thread },
      recursionLimit: 100,
      ...options.config,
    };
    return this.loop(this.make(model, options), input as Input, config);
  }

  /** Runs a script to its end, with `decide` as the person. */
  async play(turns: Turn[] | Script, options: Options = {}): Promise<Script> {
    const script = turns instanceof Script ? turns : new Script(...turns);
    let pauses = await this.run(script, said("Go."), options);
    while (pauses.length > 0) {
      const resume: Record<string, ApprovalAnswer> = {};
      for (const pause of pauses) {
        const { name, args } = pause.value.actionRequests[0]!;
        resume[pause.id] = answer(pause, {
          type: (await options.decide!(name, args)) ? "approve" : "reject",
        });
      }
      pauses = await this.run(script, new Command({ resume }), options);
    }
    return script;
  }
}

export function said(content: string) {
  return { messages: [{ role: "user", content }] };
}

export function answer({ value }: Pause, decision: ApprovalAnswer["decisions"][0]): ApprovalAnswer {
  return { requestId: value.requestId, decisions: [decision] };
}
