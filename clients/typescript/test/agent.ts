// A shop's tools and a scripted model, in each of the SDK's own loops.

import * as ai from "ai";
import type { Conversation } from "toollatch";
import { latched, type LatchOptions } from "toollatch/ai";
import { z } from "zod";
import type { Call, Turn } from "./scenarios.js";

export type { Call, Turn };
export type Settings = Partial<Parameters<typeof ai.generateText>[0]>;
export type Model = Extract<ai.LanguageModel, { specificationVersion: "v3" }>;
type Request = Parameters<Model["doGenerate"]>[0];

const USAGE = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};
let lastId = 0;

/** A model's turns, and what it was given. */
export class Script implements Model {
  readonly specificationVersion = "v3";
  readonly provider = "script";
  readonly modelId = "script";
  readonly supportedUrls = {};
  readonly requests: Request[] = [];
  beforeAnswer = (): unknown => undefined;
  readonly #turns: Turn[];
  readonly #ids: string[] = [];

  constructor(...turns: Turn[]) {
    this.#turns = turns;
  }

  /** The tools' names on each turn. */
  get offered(): string[][] {
    return this.requests.map(({ tools = [] }) => tools.map(({ name }) => name));
  }

  /** In the order of the calls. */
  get results(): string[] {
    const results = this.requests
      .at(-1)!
      .prompt.flatMap((message) => (message.role === "tool" ? message.content : []))
      .filter((part) => part.type === "tool-result")
      .sort((a, b) => this.#ids.indexOf(a.toolCallId) - this.#ids.indexOf(b.toolCallId));
    return results.map(({ output }) =>
      "value" in output && typeof output.value === "string" ? output.value : output.type,
    );
  }

  async doGenerate(request: Request) {
    this.requests.push(request);
    await this.beforeAnswer();
    const turn = this.#turns.shift() ?? [];
    const calls = (typeof turn[0] === "string" ? [turn] : turn) as Call[];
    const content = calls.map(([toolName, args = {}, toolCallId = `call_${++lastId}`]) => {
      this.#ids.push(toolCallId);
      const input = typeof args === "string" ? args : JSON.stringify(args);
      return { type: "tool-call" as const, toolCallId, toolName, input };
    });
    const unified = calls.length > 0 ? ("tool-calls" as const) : ("stop" as const);
    return { content, finishReason: { unified, raw: undefined }, usage: USAGE, warnings: [] };
  }

  async doStream(request: Request) {
    const { content, finishReason, usage } = await this.doGenerate(request);
    const chunks = [...content, { type: "finish" as const, finishReason, usage }];
    return {
      stream: ai.simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }),
    };
  }
}

/** `effects` is what really happened. `before[tool]` runs at the start of that tool. */
export class Shop {
  readonly effects: string[] = [];
  readonly before: Record<string, (execution: { toolCallId: string }) => unknown> = {};
  readonly tools: ai.ToolSet = {
    sign_in: this.tool("sign_in", z.object({})),
    pay: this.tool("pay", z.object({ invoice: z.coerce.number() })),
    refund: this.tool("refund", z.object({ invoice: z.coerce.number() })),
    close: this.tool("close", z.object({})),
  };

  tool(name: string, inputSchema: z.ZodType<Record<string, unknown>>): ai.Tool {
    return ai.tool({
      inputSchema,
      execute: async (input, execution) => {
        await this.before[name]?.(execution);
        const effect = [name, ...Object.values(input).map(String)].join(" ");
        this.effects.push(effect);
        return `did ${effect}`;
      },
    });
  }
}

/** Runs until the model stops or a call waits for approval, and gives the new messages. */
export type Loop = (
  settings: Settings & { model: Model },
  messages: ai.ModelMessage[],
) => Promise<ai.ModelMessage[]>;

interface Finished {
  responseMessages?: PromiseLike<ai.ModelMessage[]> | ai.ModelMessage[]; // from version 7
  response: PromiseLike<{ messages: ai.ModelMessage[] }> | { messages: ai.ModelMessage[] };
}

async function messagesOf(result: Finished): Promise<ai.ModelMessage[]> {
  return (await result.responseMessages) ?? (await result.response).messages;
}

async function streamed(
  result: Finished & { fullStream: AsyncIterable<ai.TextStreamPart<ai.ToolSet>> },
) {
  for await (const part of result.fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "abort") throw new DOMException("aborted", "AbortError");
  }
  return messagesOf(result);
}

export const LOOPS: Record<string, Loop> = {
  generateText: async (settings, messages) =>
    messagesOf(await ai.generateText({ ...settings, messages } as never)),
  streamText: (settings, messages) =>
    streamed(ai.streamText({ ...settings, messages, onError() {} } as never)),
  ToolLoopAgent: async (settings, messages) =>
    messagesOf(
      await new ai.ToolLoopAgent(settings as never).generate({
        messages,
        abortSignal: settings.abortSignal,
      }),
    ),
};

export interface Options extends LatchOptions {
  settings?: Settings;
  decide?: (tool: string, input: unknown) => boolean | Promise<boolean>;
}

export class Agent {
  readonly shop = new Shop();

  constructor(
    private readonly loop: Loop,
    public chat: Conversation,
  ) {}

  /** One run, with options that are made anew, as a server makes them for each request. */
  async run(model: Script, messages: ai.ModelMessage[], { settings, ...options }: Options = {}) {
    const all = { tools: this.shop.tools, stopWhen: ai.stepCountIs(20), ...settings, model };
    return [...messages, ...(await this.loop(latched(this.chat, all, options), messages))];
  }

  /** Runs a script to its end, with `decide` as the person. */
  async play(turns: Turn[] | Script, options: Options = {}): Promise<Script> {
    const script = turns instanceof Script ? turns : new Script(...turns);
    let messages: ai.ModelMessage[] = [{ role: "user", content: "Go." }];
    for (;;) {
      const known = messages.length;
      messages = await this.run(script, messages, options);
      const answers = await answered(messages.slice(known), options.decide);
      if (answers.content.length === 0) return script;
      messages = JSON.parse(JSON.stringify([...messages, answers])) as ai.ModelMessage[];
    }
  }
}

export async function answered(
  messages: ai.ModelMessage[],
  decide: Options["decide"],
): Promise<ai.ToolModelMessage> {
  const parts = messages.flatMap(({ role, content }) =>
    role === "assistant" && typeof content !== "string" ? content : [],
  );
  const content: ai.ToolApprovalResponse[] = [];
  for (const request of parts.filter((part) => part.type === "tool-approval-request")) {
    const call = parts
      .filter((part) => part.type === "tool-call")
      .find((part) => part.toolCallId === request.toolCallId)!;
    const approved = await decide!(call.toolName, call.input);
    content.push({ type: "tool-approval-response", approvalId: request.approvalId, approved });
  }
  return { role: "tool", content };
}
