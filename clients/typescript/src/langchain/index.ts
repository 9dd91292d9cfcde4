// The adapter for LangChain.js.

import { createMiddleware } from "langchain";
import { RefusalLimit } from "../adapter/refusals.js";
import type { Client } from "../client.js";
import { type AgentParams, LatchedAgent, type LatchOptions } from "./agent.js";
import { judged } from "./calls.js";
import { Delivery } from "./deliveries.js";
import { recordPrompt } from "./prompts.js";
import { modelTurn } from "./turns.js";

export { TooManyRefusals } from "../adapter/refusals.js";
export type { LatchOptions } from "./agent.js";
export type { ApprovalAnswer, ApprovalRequest } from "./approvals.js";
export { declareFailed } from "./calls.js";

/**
 * Gives the options of `createAgent` with toollatch's middleware around your own. It takes them
 * all, since a middleware cannot see its neighbours, and one after ours could change a judged call.
 */
export function latched<const T extends AgentParams, Context = unknown>(
  client: Client,
  params: T,
  options: LatchOptions<Context> = {},
): T {
  new RefusalLimit(options.maxRefusals); // so that a bad number is an error now
  const agent = new LatchedAgent(client, params, options as LatchOptions);
  const first = createMiddleware({
    name: "ToollatchPrompts",
    beforeAgent: ({ messages }) => recordPrompt(agent, messages),
    wrapToolCall: agent.hasToolMiddleware
      ? (request, handler) => Delivery.watch(request, handler)
      : undefined,
  });
  const last = createMiddleware({
    name: "Toollatch",
    wrapModelCall: (request, handler) => modelTurn(agent, request, handler),
    wrapToolCall: (request, handler) => judged(agent, request, handler),
  });
  return { ...params, middleware: [first, ...(params.middleware ?? []), last] };
}
