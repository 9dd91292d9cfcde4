// What a person sent, and a name for it that a retry or a fork gives too.

import { createHash } from "node:crypto";
import type { ModelMessage } from "ai";

export interface UserMessage {
  id: string;
  text: string;
  message: ModelMessage;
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
      ? [{ id: idOfLast(messages.slice(0, at + 1)), text: textOf(message), message }]
      : [],
  );
}

/** Programs put what they add between tags, and that text may hold tags of its own. */
export function outsideTags(text: string): string | undefined {
  const [opening, closing] = [text.search(/<[A-Za-z][\w-]*[\s>]/), text.lastIndexOf("</")];
  if (opening < 0 || closing < opening) return text.trim() || undefined;
  return (
    `${text.slice(0, opening)}\n${text.slice(closing).replace(/^[^>]*>?/, "")}`.trim() || undefined
  );
}

/**
 * Names a message by its text and by the last answer before it. Steps that led to no answer are
 * left out, so a run that failed can be tried again. Ids are stored, so a change to this formula
 * would make old messages count as new ones.
 */
function idOfLast(messages: ModelMessage[]): string {
  const text = textOf(messages.at(-1)!);
  const places = new Map<string, Set<number>>(); // where it has followed answers that look alike
  let [call, follows, place] = ["", "", 0];
  let answer: string | undefined;
  for (const [at, message] of messages.entries()) {
    if (hasTheUsersRole(message)) {
      if (answer !== undefined) {
        [follows, place] = [JSON.stringify([call, answer]), at];
        [call, answer] = ["", undefined];
      }
      if (textOf(message) === text) places.set(follows, new Set(places.get(follows)).add(place));
    } else if (message.role === "assistant" || message.role === "user") {
      const made = partsOf(message)
        .filter((part) => part.type === "tool-call")
        .findLast((part) => !part.providerExecuted);
      [call, answer] = made ? [made.toolCallId, undefined] : [call, textOf(message)];
    }
  }
  const named = JSON.stringify([follows, places.get(follows)!.size, text]);
  return createHash("sha256").update(named).digest("hex");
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
