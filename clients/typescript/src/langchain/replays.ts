// A run that is resumed at a checkpoint which the thread has since left runs all of that step's
// calls again, even those that had ended. Each would be a new run, with a new key.

import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import { getConfig } from "@langchain/langgraph";
import { isObject } from "../json.js";
import type { LatchedAgent } from "./agent.js";
import { errorMessage } from "./messages.js";

/** What the model is told of a call that has ended at this checkpoint before. */
export async function replayed(
  agent: LatchedAgent,
  toolCall: ToolCall,
): Promise<ToolMessage | undefined> {
  const configurable: Record<string, unknown> = getConfig().configurable ?? {};
  const checkpointer = agent.checkpointer();
  const { thread_id, checkpoint_map: ids, __pregel_resuming: resuming } = configurable;
  if (!checkpointer || !resuming || !isObject(ids)) return undefined;
  const checkpoint_ns = String(configurable.checkpoint_ns).split("|").slice(0, -1).join("|");
  const at = { thread_id, checkpoint_ns, checkpoint_id: ids[checkpoint_ns] };
  const saved = await checkpointer.getTuple({ configurable: at });
  for (const [, channel, value] of saved?.pendingWrites ?? []) {
    for (const message of channel === "messages" ? [value].flat() : []) {
      if (!isObject(message) || message.tool_call_id !== toolCall.id) continue;
      return ToolMessage.isInstance(message)
        ? message
        : errorMessage(toolCall, "This call has been made already. Do not repeat it.");
    }
  }
  return undefined;
}
