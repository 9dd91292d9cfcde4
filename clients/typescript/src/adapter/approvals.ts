import { createHash } from "node:crypto";
import type { Call, Conversation } from "../conversation.js";
import { Reason } from "../gen/toollatch/v1/latch.js";

/** Whether to ask the person in the chat. It reserves nothing, and is false for an operator's. */
export async function lacksOnlyTheChatsYes(chat: Conversation, call: Call): Promise<boolean> {
  const [verdict] = await chat.admitAll([call], { dryRun: true });
  return !verdict!.allowed && verdict!.reason === Reason.APPROVAL_NEEDED && !verdict!.byOperator;
}

/**
 * Every answer to one request has the same name, which starts one run at most. Names are stored,
 * so a change to this formula would make spent approvals good again.
 */
export function approvalName(chat: Conversation, tool: string, request: string): string {
  const named = JSON.stringify([chat.toolset, chat.id, tool, request]);
  return createHash("sha256").update(named).digest("hex");
}
