// Which guard's tool is running. Before Node 24, a storage that is in use slows every promise of
// the process, so nothing is tracked until `toollatch/run` has been imported.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Guard } from "./guard.js";

let storage: AsyncLocalStorage<Guard[]> | undefined;

export function trackGuards(): void {
  storage ??= new AsyncLocalStorage();
}

/** Innermost first. Work can outlive its tool, so some may have ended. */
export function enclosingGuards(): Guard[] {
  return storage?.getStore() ?? [];
}

export function under<T>(guard: Guard, work: (guard: Guard) => T): T {
  if (!storage) return work(guard);
  return storage.run([guard, ...enclosingGuards().filter((each) => each.running)], work, guard);
}

/** A generator's body runs in the context of whoever asks it for a value. */
export function streamedUnder<T>(
  guard: Guard,
  work: (guard: Guard) => AsyncIterable<T>,
): AsyncIterable<T> {
  const values = under(guard, work);
  if (!storage) return values;
  const iterator = (async function* () {
    yield* values;
  })();
  return {
    [Symbol.asyncIterator]: () => ({
      next: () => under(guard, () => iterator.next()),
      return: () => under(guard, () => iterator.return()),
    }),
  };
}
