// What the model is told of a call, and what later turns read back from that.

import { createHash } from "node:crypto";
import {
  type BaseMessage,
  HumanMessage,
  type ToolCall,
  ToolMessage,
} from "@langchain/core/messages";
import type { Command } from "@langchain/langgraph";
import { explained, refusalKey, RefusalLimit } from "../adapter/refusals.js";
import type { Call } from "../conversation.js";
import type { Verdict } from "../gen/toollatch/v1/latch.js";
import { isObject } from "../json.js";

export type Result = ToolMessage | Command;

/** A refusal's artifact. It is saved with the thread, and is not sent to the model. */
interface Refusal {
  refused: string;
  verdict: Verdict;
}

/** The status also keeps it from being the agent's answer, where the tool is `returnDirect`. */
export function errorMessage(
  { id, name }: ToolCall,
  content: string,
  artifact?: Refusal,
): ToolMessage {
  return new ToolMessage({ content, name, tool_call_id: id ?? "", status: "error", artifact });
}

export function refusalMessage(toolCall: ToolCall, call: Call, verdict: Verdict, said?: string) {
  const text = explained(verdict) + (said ? ` They said: ${said}` : "");
  // A thread may be streamed to a browser, and what a schema looked up is not for that to see.
  const refused = createHash("sha256").update(refusalKey(call, verdict)).digest("hex");
  return errorMessage(toolCall, text, { refused, verdict });
}

/** Counts from the thread, since a run that pauses may go on in another process. */
export function checkRefusals(messages: BaseMessage[], most: number | undefined): void {
  const limit = new RefusalLimit(most);
  for (let at = messages.length - 1; at >= 0 && !HumanMessage.isInstance(messages[at]); at--) {
    const message = messages[at];
    if (!ToolMessage.isInstance(message)) continue;
    const { refused, verdict } = (message.artifact ?? {}) as Partial<Refusal>;
    if (!refused || !verdict) break;
    limit.count(refused, verdict);
  }
  limit.check();
}

/** A tool may give its message inside a `Command`. */
export function messageIn(result: Result): ToolMessage | undefined {
  if (ToolMessage.isInstance(result)) return result;
  const update = Array.isArray(result.update) ? Object.fromEntries(result.update) : result.update;
  const messages: unknown[] = isObject(update) ? [update.messages].flat() : [];
  const last = messages.findLast((each) => isObject(each) && "tool_call_id" in each);
  return last as ToolMessage | undefined;
}

export function addNote(result: Result, text: string): Result {
  const message = text && messageIn(result);
  if (message) {
    const { content } = message;
    message.content =
      typeof content === "string" ? text + content : [{ type: "text", text }, ...content];
  }
  return result;
}
