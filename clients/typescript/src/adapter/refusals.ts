// What a model is told of a call that did not run, and when it has been told often enough.

import type { Call } from "../conversation.js";
import type { Verdict } from "../gen/toollatch/v1/latch.js";
import { jsonText, objectText } from "../json.js";

/** The model kept making a call that is refused, so the run was ended. */
export class TooManyRefusals extends Error {
  override readonly name = "TooManyRefusals";

  constructor(
    readonly verdict: Verdict,
    readonly count: number,
  ) {
    super(
      `the model made the same refused call of '${verdict.tool}' ${count} times, so the run was ` +
        `ended (maxRefusals sets the number). ${verdict.message}`,
    );
  }
}

export function explained({ tool, message, result }: Verdict): string {
  if (result === undefined) return message;
  return (
    `${tool} was not run again: this same call is already done. ` +
    `The result of that earlier call was:\n${result}`
  );
}

/** The same for each refusal of one call for one reason. */
export function refusalKey(call: Call, verdict: Verdict): string {
  const values: unknown = JSON.parse(objectText(call.validated ?? call.arguments) || "{}");
  return jsonText([call.tool, values, verdict.reason], true);
}

/** Counts each refused call since the last admitted one. */
export class RefusalLimit {
  readonly #counts = new Map<string, number>();
  #repeated: Verdict | undefined;

  constructor(private readonly most = 5) {
    if (!Number.isInteger(most) || most < 1) {
      throw new RangeError(`maxRefusals must be a whole number above zero, not ${most}`);
    }
  }

  /** Where each no comes in a run of its own, `times` gives its count from the messages. */
  count(key: string, verdict: Verdict, times?: number): void {
    const count = times ?? (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    if (count >= this.most) this.#repeated = verdict;
  }

  clear(): void {
    this.#counts.clear();
    this.#repeated = undefined;
  }

  check(): void {
    if (this.#repeated) throw new TooManyRefusals(this.#repeated, this.most);
  }
}
