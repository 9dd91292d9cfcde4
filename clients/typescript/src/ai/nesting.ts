// Whether a run was started by a tool, so that its prompt is a model's and not a person's.

import { AsyncLocalStorage } from "node:async_hooks";

// Before Node 24, a storage that is in use slows every promise of the process. So tools are marked
// only once a toolset has needed it, and until then they are counted.
let marks: AsyncLocalStorage<true> | undefined;
let unmarked = 0;

export function mayBeInsideATool(): boolean {
  marks ??= new AsyncLocalStorage();
  return unmarked > 0 || marks.getStore() === true;
}

export async function asATool<T>(work: () => Promise<T>): Promise<T> {
  if (marks) return marks.run(true, work);
  unmarked++;
  try {
    return await work();
  } finally {
    unmarked--;
  }
}

/** A generator's body runs in the context of whoever asks it for a value. */
export function streamedAsATool<T>(values: AsyncIterable<T>): AsyncIterable<T> {
  const iterator = values[Symbol.asyncIterator]();
  return {
    [Symbol.asyncIterator]: () => ({
      next: () => asATool(() => iterator.next()),
      return: iterator.return?.bind(iterator),
      throw: iterator.throw?.bind(iterator),
    }),
  };
}
