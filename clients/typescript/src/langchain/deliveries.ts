// Middleware stands between a tool and the model, and can lose a result: it stops waiting, or
// throws after the tool has returned. Whoever then repeats the call must not get a new key. So a
// success is recorded once it is known whether it got through, and one that did not is recorded as
// after an abort: unknown, and then succeeded.

import type { ToolCallRequest } from "langchain";
import { Outcome } from "../gen/toollatch/v1/latch.js";
import type { Guard } from "../guard.js";
import { messageIn, type Result } from "./messages.js";

interface Success {
  call: string;
  guard: Guard;
  result: Result;
  /** Has it recorded, if it is not yet. */
  end: (lost: boolean) => Promise<unknown>;
}

/** On the runtime, so that a middleware's copy of that has it too. */
const DELIVERY = Symbol("toollatch delivery");

/** One call of the model's, on its way through the middleware. */
export class Delivery {
  readonly #successes: Success[] = [];
  #ended = false;

  static of({ runtime }: ToolCallRequest): Delivery | undefined {
    return (runtime as { [DELIVERY]?: Delivery })[DELIVERY];
  }

  /** The outermost middleware. */
  static async watch(
    request: ToolCallRequest,
    handler: (request: ToolCallRequest) => Result | Promise<Result>,
  ): Promise<Result> {
    const delivery = new Delivery();
    const runtime = { ...request.runtime, [DELIVERY]: delivery };
    let lost = true;
    try {
      const result = await handler({ ...request, runtime });
      lost = messageIn(result)?.status === "error";
      return result;
    } finally {
      delivery.#ended = true;
      await Promise.all(delivery.#successes.map(({ end }) => end(lost)));
    }
  }

  async hold(success: Success): Promise<void> {
    this.#successes.push(success);
    if (this.#ended) await success.end(true);
  }

  /** Records what is held, for the next call's rules. Gives the result, if `call` has one already. */
  async earlier(call: string): Promise<Result | undefined> {
    const held = [...this.#successes];
    await Promise.all(held.map((each) => each.end(each.call === call)));
    // A `failsWhen` may have made something else of it.
    const stands = ({ recorded }: Guard) => !recorded || recorded.outcome === Outcome.SUCCEEDED;
    return held.find((each) => each.call === call && stands(each.guard))?.result;
  }
}
