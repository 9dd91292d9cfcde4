// A person's own words, and a name for them that a retry or a fork gives too.

import { createHash } from "node:crypto";

/** A message with the user's role, or the model's: an `answer` is one that calls no tool. */
export interface Turn {
  kind: "user" | "answer" | "calls";
  text: string;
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
 * Names the last turn by the person's `own` part of it and by the last answer before it. Calls are left
 * out, so a run that failed can be tried again, and they can be pruned. Ids are stored, so a change
 * to this formula would make old messages count as new ones.
 */
export function messageId(turns: Turn[], own: string): string {
  const sent = turns.at(-1)!.text;
  const places = new Map<string, Set<number>>(); // where it has followed answers that look alike
  let [follows, place] = ["", 0];
  let answer: string | undefined;
  for (const [at, { kind, text }] of turns.entries()) {
    if (kind === "user") {
      if (answer !== undefined) [follows, place, answer] = [answer, at, undefined];
      if (text === sent || outsideTags(text) === own) {
        places.set(follows, new Set(places.get(follows)).add(place));
      }
    } else {
      answer = kind === "answer" ? text : undefined;
    }
  }
  const named = JSON.stringify([follows, places.get(follows)!.size, own]);
  return createHash("sha256").update(named).digest("hex");
}
