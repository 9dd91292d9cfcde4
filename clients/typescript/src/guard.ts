import { types } from "node:util";
import { insideARun, streamedInsideARun } from "./adapter/nesting.js";
import { streamedUnder, under } from "./current.js";
import { messageOf, Refused } from "./errors.js";
import * as pb from "./gen/toollatch/v1/latch.js";
import { isInterruption } from "./interruption.js";
import { jsonText } from "./json.js";
import { annotateSpan } from "./tracing.js";
import type { Service } from "./transport/service.js";

const MAX_RESULT_BYTES = 1 << 20;
const SAFE_TO_REPEAT = "It is safe to repeat this call with exactly the same arguments.";

export interface GuardOptions {
  /** Whether an error of the tool's means that it certainly had no effect. */
  isCleanFailure?: (error: unknown) => boolean;
  /** If it has aborted before the tool starts, the run is given back and its reason is thrown. */
  signal?: AbortSignal;
}

/** One call that has been judged. It runs the tool only after a yes, and records how it ended. */
export class Guard {
  /** What the rules read as `result`. Set it inside the tool, if that is not what the tool gives. */
  result: unknown;
  /** The outcome as it was stored, and any warnings, once the tool has ended. */
  recorded: pb.RecordResponse | undefined;
  #state: "unused" | "running" | "ended" = "unused";
  #declared: pb.Outcome | undefined;
  #toolError = false;
  #unseen = false;

  /** @internal */
  constructor(
    private readonly service: Service,
    private readonly admit: pb.AdmitRequest,
    private readonly call: pb.Call,
    readonly verdict: pb.Verdict,
    private readonly options: GuardOptions,
  ) {}

  /** Once the tool has ended: a sentence to add to the model's error, if it may repeat the call. */
  get advice(): string {
    return this.recorded?.retryable ? ` ${SAFE_TO_REPEAT}` : "";
  }

  /** @internal */
  get running(): boolean {
    return this.#state === "running";
  }

  /** @internal */
  get declared(): boolean {
    return this.#declared !== undefined;
  }

  /** @internal The tool's result will not reach its caller. */
  unseen(): void {
    this.#unseen = true;
  }

  /**
   * Throws `Refused` unless the call may start. A tool that throws is recorded as unknown. If the
   * outcome cannot be recorded, that is a warning, and the tool's own result or error stands.
   */
  async run<T>(tool: (guard: Guard) => T | PromiseLike<T>): Promise<T> {
    if (!this.#start()) await this.#abandon();
    let result: T;
    try {
      result = await insideARun(() => under(this, tool));
      if (types.isGeneratorObject(result)) {
        throw new TypeError("a generator has yet to do its work: give it to a guard's stream");
      }
    } catch (error) {
      await this.#threw(error);
      throw error;
    }
    await this.#returned(result);
    return result;
  }

  /** `run`, for a tool that gives many values. The last is its result; one cut short is unknown. */
  async *stream<T>(tool: (guard: Guard) => AsyncIterable<T>): AsyncGenerator<T, void> {
    if (!this.#start()) await this.#abandon();
    let withReader = false; // whose error, thrown in at the yield, says nothing of the tool
    try {
      let last: T | undefined;
      for await (last of streamedInsideARun(insideARun(() => streamedUnder(this, tool)))) {
        withReader = true;
        yield last;
        withReader = false;
      }
      await this.#returned(last);
    } catch (error) {
      if (!withReader) await this.#threw(error);
      throw error;
    } finally {
      if (this.#state === "running") await this.#end(pb.Outcome.UNKNOWN, undefined);
    }
  }

  /** Declares, inside the tool, that the call certainly had no effect. */
  fail(): void {
    this.#declare(pb.Outcome.FAILED);
  }

  /**
   * Declares, inside the tool, that the call may or may not have had its effect. With `toolError`,
   * the result is the tool's own report of an error, and a `failsWhen` may say that it had none.
   */
  doubt({ toolError = false } = {}): void {
    this.#declare(pb.Outcome.UNKNOWN);
    this.#toolError = toolError;
  }

  /** Gives back an admitted run that was never started. Otherwise it does nothing. */
  async release(): Promise<void> {
    if (this.#state === "unused" && this.verdict.allowed)
      await this.#end(pb.Outcome.FAILED, undefined);
  }

  #declare(outcome: pb.Outcome): void {
    if (this.#state !== "running") {
      throw new Error("declare an outcome inside the tool; release() a guard that will not run");
    }
    this.#declared = outcome;
  }

  /** False if the caller no longer wants the call. */
  #start(): boolean {
    annotateSpan(this.verdict);
    if (!this.verdict.allowed) throw new Refused(this.verdict);
    if (this.#state !== "unused") {
      throw new Error("a guard is good for one run: it was already run or released");
    }
    this.#state = "running";
    return !this.options.signal?.aborted;
  }

  async #abandon(): Promise<never> {
    await this.#end(pb.Outcome.FAILED, undefined);
    throw this.options.signal?.reason;
  }

  /** A caller that gave up never sees the result, so its repeat must not get a new key. */
  async #returned(result: unknown): Promise<void> {
    if ((this.#unseen || this.options.signal?.aborted) && !this.#declared) {
      await this.#end(pb.Outcome.UNKNOWN, undefined);
    }
    await this.#end(pb.Outcome.SUCCEEDED, result);
  }

  /** The error's text is the result, so that a `failsWhen` can say that nothing happened. */
  #threw(error: unknown): Promise<void> {
    let clean = false;
    try {
      clean = this.options.isCleanFailure?.(error) === true;
      this.result = messageOf(error);
      this.#toolError = !this.#declared && !this.options.signal?.aborted && !isInterruption(error);
    } catch (fault) {
      this.result = undefined;
      this.#toolError = false;
      this.#warn(`its error could not be read: ${messageOf(fault)}`);
    }
    return this.#end(clean ? pb.Outcome.FAILED : pb.Outcome.UNKNOWN, undefined);
  }

  async #end(seen: pb.Outcome, result: unknown): Promise<void> {
    this.#state = "ended";
    const outcome = this.#declared ?? seen;
    const wanted = this.verdict.wantsResult && outcome !== pb.Outcome.FAILED;
    const text = wanted ? resultText(this.result === undefined ? result : this.result) : undefined;
    try {
      this.recorded = await this.service.record({
        toolset: this.admit.toolset,
        conversation: this.admit.conversation,
        run: this.verdict.run,
        outcome,
        requestId: "",
        context: wanted ? this.admit.context : "",
        result: text,
        toolError: this.#toolError && outcome === pb.Outcome.UNKNOWN && text !== undefined,
        arguments: wanted ? this.call.arguments : "",
        validated: wanted ? this.call.validated : "",
      });
      for (const warning of this.recorded.warnings) this.#warn(warning);
    } catch (error) {
      this.#warn(`its ${outcome} could not be recorded: ${messageOf(error)}`);
    }
  }

  #warn(text: string): void {
    const { run, tool } = this.verdict;
    this.service.warn(`run '${run}' of '${tool}' in '${this.admit.conversation}': ${text}`);
  }
}

/** A result that is too long, or that JSON cannot hold, is missing: the outcome still counts. */
export function resultText(result: unknown): string | undefined {
  if (result === undefined) return undefined;
  try {
    const text = typeof result === "string" ? result.toWellFormed() : jsonText(result);
    return Buffer.byteLength(text) > MAX_RESULT_BYTES ? undefined : text;
  } catch {
    return undefined;
  }
}
