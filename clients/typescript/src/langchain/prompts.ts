// What the person sent. Middleware, nodes and tools all add a `HumanMessage` to the state, so it
// is read before any of them has run.

import { AIMessage, type BaseMessage, HumanMessage } from "@langchain/core/messages";
import { getConfig } from "@langchain/langgraph";
import { mayBeNested } from "../adapter/nesting.js";
import { messageId, outsideTags, type Turn } from "../adapter/prompts.js";
import type { LatchedAgent } from "./agent.js";

export async function recordPrompt(agent: LatchedAgent, state: BaseMessage[]): Promise<undefined> {
  const chat = agent.chat();
  const messages = state.filter(({ type }) => type !== "system");
  const last = messages.at(-1);
  if (!last || !isPersons(last) || isInsideAGraph()) return;
  const listing = await chat.query();
  if (!listing.userEvent || mayBeNested()) return;

  const stored = await idsBeforeThisRun(agent);
  // In a history that is sent back to us, nothing tells a middleware's message from the person's.
  if (!stored || messages.find(({ id }) => !stored.has(id)) !== last) return;
  // A saved message that is missing here may be another branch's, which says nothing of this one.
  if (state.filter(({ id }) => stored.has(id)).length < stored.size) return;
  const own = (agent.options.userText ?? outsideTags)(last.text, last) ?? undefined;
  if (own === undefined) return;
  await chat.userMessage(own, messageId(messages.flatMap(turnsOf), own), { listing });
}

/** A summary has its source noted, and agents that talk to each other give their names. */
function isPersons(message: BaseMessage): boolean {
  const unnamed = !message.name || message.name === "user";
  return HumanMessage.isInstance(message) && unnamed && !("lc_source" in message.additional_kwargs);
}

/** A sub-agent's namespace starts with that of the task which runs it. */
function isInsideAGraph(): boolean {
  const namespace = getConfig().metadata?.langgraph_checkpoint_ns;
  return typeof namespace !== "string" || namespace.includes("|");
}

/** Undefined where this run's input cannot be told from what an earlier run or an update left. */
async function idsBeforeThisRun(agent: LatchedAgent): Promise<Set<unknown> | undefined> {
  const { configurable, metadata } = getConfig();
  const checkpointer = agent.checkpointer();
  // Middleware can rewrite a lone message in place, or leave one of its own as the whole thread.
  if (!checkpointer) return agent.params.middleware?.length ? undefined : new Set();
  // The input is added in the step before ours, whose checkpoint may or may not be saved yet.
  const withInput = Number(metadata?.langgraph_step) - 1;
  const thread = { thread_id: configurable?.thread_id as unknown, checkpoint_ns: "" };
  let saved = await checkpointer.getTuple({ configurable: thread });
  // The thread's head is on another branch, so this run is a fork that has not been saved yet.
  if (saved?.metadata && saved.metadata.step > withInput) return undefined;
  while (saved?.metadata && saved.metadata.step >= withInput) {
    if (saved.metadata.step === withInput && saved.metadata.source === "update") return undefined;
    saved = saved.parentConfig && (await checkpointer.getTuple(saved.parentConfig));
  }
  const messages = saved?.checkpoint.channel_values.messages;
  return new Set(Array.isArray(messages) ? messages.map(({ id }: BaseMessage) => id) : []);
}

function turnsOf(message: BaseMessage): Turn[] {
  if (message.type === "tool") return [];
  const calls = AIMessage.isInstance(message) && message.tool_calls?.length;
  const answers = message.type === "ai" || "lc_source" in message.additional_kwargs;
  return [{ kind: calls ? "calls" : answers ? "answer" : "user", text: message.text }];
}
