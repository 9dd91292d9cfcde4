// `toollatch/run`: a tool's way to its own run.

import { enclosingGuards, trackGuards } from "./current.js";
import type { Verdict } from "./gen/toollatch/v1/latch.js";

trackGuards();

/** Inside a tool: the verdict that admitted it. Its `key` is the run's idempotency key. */
export function currentRun(): Verdict {
  const [guard, outer] = enclosingGuards();
  // Work that outlives its tool must not give this run's key to another request.
  if (!guard?.running) throw new Error("no guard or adapter is running a tool here");
  if (outer?.running && outer.verdict.tool === guard.verdict.tool) {
    // One may be another try while the other is a new run, with a new key.
    throw new Error("two guards or adapters are running this tool, so it has two keys");
  }
  return guard.verdict;
}
