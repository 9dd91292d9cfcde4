// Which of the SDK's messages a person sent.

import type { ModelMessage } from "ai";
import { messageId, type Turn } from "../adapter/prompts.js";

export interface UserMessage {
  text: string;
  message: ModelMessage;
  history: ModelMessage[];
}

/**
 * The person's messages that a step is the first to show the model: those that steer the run and,
 * in its first step, the last that it was given. One before that may be a summary.
 */
export function userMessagesIn(
  messages: ModelMessage[],
  first: boolean,
  steering: number,
): UserMessage[] {
  const start = messages.length - steering - (first ? 1 : 0);
  return messages.flatMap((message, at) =>
    at >= start && hasTheUsersRole(message)
      ? [{ text: textOf(message), message, history: messages.slice(0, at) }]
      : [],
  );
}

export function idOf({ history, message }: UserMessage, own: string): string {
  return messageId([...history, message].flatMap(turnsOf), own);
}

function turnsOf(message: ModelMessage): Turn[] {
  if (message.role !== "assistant" && message.role !== "user") return [];
  const calls = partsOf(message).some((p) => p.type === "tool-call" && !p.providerExecuted);
  const kind = hasTheUsersRole(message) ? "user" : calls ? "calls" : "answer";
  return [{ kind, text: textOf(message) }];
}

function hasTheUsersRole(message: ModelMessage): boolean {
  return message.role === "user" && !("summary" in message && message.summary);
}

function textOf(message: ModelMessage): string {
  return partsOf(message)
    .filter((part) => part.type === "text")
    .map((part) => part.text)
    .join("\n");
}

function partsOf({ content }: ModelMessage): Exclude<ModelMessage["content"], string>[number][] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}
