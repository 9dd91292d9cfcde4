// The adapter for the Vercel AI SDK.

import type { ToolSet } from "ai";
import { withMarkedCallbacks } from "../adapter/nesting.js";
import type { Conversation } from "../conversation.js";
import { withApprovals } from "./approvals.js";
import { type LatchOptions, Run } from "./run.js";
import { preparedStep } from "./steps.js";
import { guarded } from "./tools.js";
import type { Settings } from "./types.js";

export { TooManyRefusals } from "../adapter/refusals.js";
export type { LatchOptions } from "./run.js";
export { declareFailed, SafeToRepeat } from "./tools.js";

/**
 * Puts the options of `generateText`, `streamText` or a `ToolLoopAgent` under a conversation's
 * rules. Give it all of them, since a `tools`, `prepareStep` or `toolApproval` that is added
 * afterwards would replace ours. Call it once for each run.
 */
export function latched<const T extends { tools?: ToolSet }>(
  chat: Conversation,
  settings: T,
  options: LatchOptions = {},
): T {
  const given = withMarkedCallbacks(settings as Settings);
  if (typeof given.toolApproval === "object") {
    given.toolApproval = withMarkedCallbacks(given.toolApproval);
  }
  const run = new Run(chat, given.tools ?? {}, options);
  const tools = Object.entries(given.tools ?? {}).map(
    ([name, tool]) => [name, guarded(run, name, tool)] as const,
  );
  const repair = given.repairToolCall ?? given.experimental_repairToolCall;
  const repairKey = given.repairToolCall ? "repairToolCall" : "experimental_repairToolCall";
  return {
    ...(given as T),
    tools: Object.fromEntries(tools),
    prepareStep: preparedStep(run, given),
    ...withApprovals(run, given),
    ...(repair && { [repairKey]: run.written.repairedBy(repair) }),
  };
}
