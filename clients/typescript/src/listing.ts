import type { QueryResponse, Verdict } from "./gen/toollatch/v1/latch.js";

/** The tools that the model may see. Hiding is not enforcement: admit every call. */
export class Listing {
  /** The toolset's available tools, in the manifest's order. */
  readonly available: readonly string[];
  /** With `explain`: why each other tool is hidden. */
  readonly hidden: readonly Verdict[];
  /** The tools that must still succeed before the agent finishes. */
  readonly unfinished: readonly string[];
  readonly revision: string;
  /** The name of the toolset's `userMessage` event, or empty if it has none. */
  readonly userEvent: string;
  readonly #withheld: string[] | undefined;
  #names: Set<string> | undefined;

  /** @internal */
  constructor(reply: QueryResponse) {
    this.available = reply.available;
    this.hidden = reply.hidden;
    this.unfinished = reply.unfinished;
    this.revision = reply.revision;
    this.userEvent = reply.userEvent;
    this.#withheld = reply.unlistedAllowed ? reply.withheld : undefined;
  }

  /** Whether the model may see this tool. It allows for tools that the toolset does not name. */
  has(name: string): boolean {
    this.#names ??= new Set(this.#withheld ?? this.available);
    return this.#names.has(name) === !this.#withheld;
  }
}
