// What is known of an agent when it is set up.

import type { BaseMessage } from "@langchain/core/messages";
import type { ClientTool, ServerTool } from "@langchain/core/tools";
import { type BaseCheckpointSaver, getConfig } from "@langchain/langgraph";
import type { AnyAgentMiddleware } from "langchain";
import type { AdapterOptions } from "../adapter/options.js";
import type { Client } from "../client.js";
import type { Conversation } from "../conversation.js";
import { InvalidArgument } from "../errors.js";
import { isObject, type JsonObject } from "../json.js";

export interface LatchOptions<Context = unknown> extends AdapterOptions {
  /** The toolset whose rules apply: the client's. */
  toolset?: string;
  /** What expressions read as `context`, or a function that makes it from the run's `context`. */
  context?: Record<string, unknown> | string | ((context: Context) => JsonObject);
  /** The person's own part of a message's text, or undefined if no person sent it. */
  userText?: (text: string, message: BaseMessage) => string | undefined;
}

export interface AgentParams {
  model: unknown;
  tools?: readonly (ClientTool | ServerTool)[];
  middleware?: readonly AnyAgentMiddleware[];
  checkpointer?: BaseCheckpointSaver | boolean;
  signal?: AbortSignal;
  version?: string;
}

export class LatchedAgent {
  /** The tools that the agent runs itself, by name. */
  readonly tools = new Map<string, ClientTool>();
  readonly hasToolMiddleware: boolean;

  constructor(
    private readonly client: Client,
    readonly params: AgentParams,
    readonly options: LatchOptions,
  ) {
    if (typeof client?.conversation !== "function") {
      throw new TypeError("latched takes a Client first");
    }
    const { tools = [], middleware = [] } = params;
    if (params.version === "v1") rejectSharedTask('version "v1"');
    for (const each of middleware)
      if (jumpsToTools(each)) rejectSharedTask(`the jump to "tools" in ${each.name}`);
    for (const tool of [...tools, ...middleware.flatMap((each): unknown => each.tools ?? [])]) {
      if (isRunnable(tool) && !this.tools.has(tool.name)) this.tools.set(tool.name, tool);
    }
    this.hasToolMiddleware = middleware.some((each) => each.wrapToolCall);
  }

  /** Inside a hook: the one in use, since a server sets its own after the agent is made. */
  checkpointer(): BaseCheckpointSaver | undefined {
    const used: unknown =
      getConfig().configurable?.__pregel_checkpointer ?? this.params.checkpointer;
    return typeof used === "object" ? (used as BaseCheckpointSaver) : undefined;
  }

  /** Inside a hook: the conversation of the thread that is running. */
  chat(): Conversation {
    const config = getConfig();
    const thread: unknown = config.configurable?.thread_id;
    const id = typeof thread === "number" ? String(thread) : thread;
    if (typeof id !== "string" || !id) {
      throw new InvalidArgument(
        "toollatch needs to know which conversation this is: run with { configurable: { thread_id } }",
      );
    }
    const { toolset, context: given } = this.options;
    const context = typeof given === "function" ? given(config.context) : given;
    return this.client.conversation(id, { toolset, context });
  }
}

export function isRunnable(tool: unknown): tool is ClientTool {
  return isObject(tool) && typeof tool.invoke === "function";
}

function jumpsToTools({ beforeAgent, beforeModel, afterModel, afterAgent }: AnyAgentMiddleware) {
  return [beforeAgent, beforeModel, afterModel, afterAgent].some(
    (hook) => typeof hook === "object" && hook.canJumpTo?.includes("tools"),
  );
}

function rejectSharedTask(cause: string): never {
  throw new InvalidArgument(
    `toollatch cannot work with ${cause}: it runs a turn's calls as one task, so resuming one ` +
      "call would run the others again. Take it out",
  );
}
