// What a person sent, and a name for it that a retry or a fork gives too.

import { createHash } from "node:crypto";
import type { ModelMessage } from "ai";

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

/** Programs put what they add between tags. That text may hold tags of its own, or be cut. */
export function outsideTags(text: string): string | undefined {
  const tags = /<([\p{L}_!?|][^\s<>@/]*)(?:\s|\/?>)/gu; // not an address or a link
  const first = tags.exec(text);
  if (!first) return text.trim() || undefined;
  const before = text.slice(0, first.index);
  for (let opening: typeof first | null = first; opening; opening = tags.exec(text)) {
    const closing = Math.max(
      text.lastIndexOf(`</${opening[1]}>`),
      text.lastIndexOf(`</${opening[1]} `),
    );
    if (closing < tags.lastIndex) return before.trim() || undefined;
    tags.lastIndex = closing;
  }
  const after = text.slice(text.lastIndexOf("</")).replace(/^[^>]*>?/, "");
  return `${before}\n${after}`.trim() || undefined;
}

/**
 * Names a message by the person's `own` part of it and by the last answer before it. Calls are left
 * out, so a run that failed can be tried again, and they can be pruned. Ids are stored, so a change
 * to this formula would make old messages count as new ones.
 */
export function idOf(sent: UserMessage, own: string): string {
  const places = new Map<string, Set<number>>(); // where it has followed answers that look alike
  let [follows, place] = ["", 0];
  let answer: string | undefined;
  for (const [at, message] of [...sent.history, sent.message].entries()) {
    const text = textOf(message);
    if (hasTheUsersRole(message)) {
      if (answer !== undefined) [follows, place, answer] = [answer, at, undefined];
      if (text === sent.text || outsideTags(text) === own) {
        places.set(follows, new Set(places.get(follows)).add(place));
      }
    } else if (message.role === "assistant" || message.role === "user") {
      const calls = partsOf(message).some((p) => p.type === "tool-call" && !p.providerExecuted);
      answer = calls ? undefined : text;
    }
  }
  const named = JSON.stringify([follows, places.get(follows)!.size, own]);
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
