// Asks the person in the chat, with an interrupt.
//
// LangGraph resumes a task by running it again from its start. It gives each `interrupt()` the
// answer at its position, whatever it asks this time, and gives an answer with no interrupt's id
// to every task. So an answer counts only if it names its request.

import { randomUUID } from "node:crypto";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { getConfig, interrupt, task } from "@langchain/langgraph";
import type { Decision, HITLRequest } from "langchain";
import { approvalName, lacksOnlyTheChatsYes } from "../adapter/approvals.js";
import type { Coverage } from "../adapter/coverage.js";
import type { Call, Conversation } from "../conversation.js";
import { isObject } from "../json.js";
import { callName } from "./arguments.js";

const MAY_ASK = "toollatch_may_ask";

/** The value of an interrupt that asks for approval of one call. */
export interface ApprovalRequest extends HITLRequest {
  requestId: string;
}

export interface ApprovalAnswer {
  /** That of the request which the person saw. */
  requestId: string;
  decisions: [Extract<Decision, { type: "approve" | "edit" | "reject" }>];
  /** Who decided, for the record. */
  approver?: string;
}

/** By each task's runtime, so that a middleware's retry has the first try's answer, and no other. */
const answers = new WeakMap<object, Map<string, ApprovalAnswer | undefined>>();

/** The note is saved with the message, so an answer is read even if the rules have stopped asking. */
export function noteWhetherItMayAsk(turn: AIMessage, coverage: Coverage): void {
  if (turn.tool_calls?.some(({ name }) => coverage.mayNeedApproval(name))) {
    turn.response_metadata = { ...turn.response_metadata, [MAY_ASK]: true };
  }
}

export function mayAsk(messages: BaseMessage[], callId: string | undefined): boolean {
  // Not just the last turn: a resume may add messages.
  const turn = messages.findLast(
    (each) => AIMessage.isInstance(each) && each.tool_calls?.some(({ id }) => id === callId),
  );
  if (!turn || !(MAY_ASK in turn.response_metadata)) return false;
  // A `goto` runs all of a turn's calls as one task, and resuming that would run the others again.
  return (getConfig().metadata?.langgraph_path as unknown[])[0] === "__pregel_push";
}

/** Pauses the graph until a person has answered for this call, if that is all that it lacks. */
export async function answerFor(
  chat: Conversation,
  call: Call,
  args: Record<string, unknown>,
  runtime: object,
): Promise<ApprovalAnswer | undefined> {
  const known = answers.get(runtime) ?? new Map<string, ApprovalAnswer | undefined>();
  answers.set(runtime, known);
  const shown = callName(call, args);
  if (known.has(shown)) return known.get(shown);

  // A task's result is saved, so whether to ask is settled once, however often this is resumed.
  const pause = await task("toollatch", async () =>
    (await lacksOnlyTheChatsYes(chat, call)) ? randomUUID() : "",
  )();
  const answer = pause
    ? ask(call.tool, args, approvalName(chat, call.tool, pause + shown))
    : undefined;
  known.set(shown, answer);
  return answer;
}

function ask(name: string, args: Record<string, unknown>, requestId: string): ApprovalAnswer {
  const request: ApprovalRequest = {
    requestId,
    actionRequests: [{ name, args }],
    reviewConfigs: [{ actionName: name, allowedDecisions: ["approve", "edit", "reject"] }],
  };
  // The loop ends when the saved answers do: `interrupt` then throws.
  for (;;) {
    const answer: unknown = interrupt(request);
    if (isAnswer(answer, name, requestId)) return answer;
  }
}

function isAnswer(answer: unknown, name: string, requestId: string): answer is ApprovalAnswer {
  if (!isObject(answer) || answer.requestId !== requestId || !Array.isArray(answer.decisions))
    return false;
  const [decision, ...others] = answer.decisions as unknown[];
  if (!isObject(decision) || others.length > 0) return false;
  const { type, editedAction: edit } = decision;
  if (type === "edit") return isObject(edit) && edit.name === name && isObject(edit.args);
  return type === "approve" || type === "reject";
}
