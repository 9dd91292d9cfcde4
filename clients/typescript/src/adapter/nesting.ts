// Whether a run was started by another's tool or callback, so that its prompt is not a person's.

import { AsyncLocalStorage } from "node:async_hooks";

// Before Node 24, a storage that is in use slows every promise of the process. So work is marked
// only once a toolset has needed it, and until then it is counted.
let marks: AsyncLocalStorage<true> | undefined;
let unmarked = 0;

export function mayBeNested(): boolean {
  marks ??= new AsyncLocalStorage();
  return unmarked > 0 || marks.getStore() === true;
}

export function insideARun<T>(work: () => T): T {
  if (marks) return marks.run(true, work);
  const result = work();
  if (!(result instanceof Promise)) return result;
  unmarked++; // in time, since a run that `work` starts must wait for the sidecar before it asks
  return result.finally(() => unmarked--) as T;
}

/** A callback, or a list of them, that runs inside the run. Any other value is left as it is. */
export function marked<T>(value: T): T {
  if (Array.isArray(value) && typeof value[0] === "function") return value.map(marked) as T;
  if (typeof value !== "function") return value;
  return function (this: unknown, ...given: unknown[]) {
    return insideARun(() => value.apply(this, given) as unknown);
  } as T;
}

export function withMarkedCallbacks<T extends object>(options: T): T {
  return Object.fromEntries(Object.entries(options).map(([k, value]) => [k, marked(value)])) as T;
}

/** A generator's body runs in the context of whoever asks it for a value. */
export function streamedInsideARun<T>(values: AsyncIterable<T>): AsyncIterable<T> {
  const iterator = values[Symbol.asyncIterator]();
  return {
    [Symbol.asyncIterator]: () => ({
      next: () => insideARun(() => iterator.next()),
      return: iterator.return?.bind(iterator),
      throw: iterator.throw?.bind(iterator),
    }),
  };
}
