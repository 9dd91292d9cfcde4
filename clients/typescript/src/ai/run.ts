import { createHash, randomUUID } from "node:crypto";
import type { Call, Conversation } from "../conversation.js";
import { Refused } from "../errors.js";
import { Reason } from "../gen/toollatch/v1/latch.js";
import type { Guard } from "../guard.js";
import type { Listing } from "../listing.js";
import { approvalOf } from "./approvals.js";
import { callOf, WrittenCalls } from "./arguments.js";
import { type Coverage, coverageOf } from "./coverage.js";
import { approvalSpent, explained, RefusalLimit } from "./refusals.js";
import type { Execution, Tool } from "./types.js";

export interface LatchOptions {
  /** False keeps the model's tool list fixed, and only refuses. */
  hide?: boolean;
  /** The name to record with an approval. */
  approver?: string;
  /** Whether an error of a tool's means that it certainly had no effect. */
  isCleanFailure?: (error: unknown) => boolean;
  /** The run ends when one call has been refused this often in a row: 5. */
  maxRefusals?: number;
}

/** What one run of an agent knows, and the questions that it puts to the sidecar. */
export class Run {
  readonly written = new WrittenCalls();
  readonly #refusals: RefusalLimit;
  #coverage: Coverage | undefined;
  /** The SDK hands a tool's error to the model and goes on, so ours waits for the next step. */
  #fault: { error: unknown } | undefined;

  constructor(
    readonly chat: Conversation,
    private readonly tools: Record<string, Tool>,
    readonly options: LatchOptions,
  ) {
    if (typeof chat?.calls !== "function") {
      throw new TypeError("latched takes a conversation first: client.conversation(id)");
    }
    this.#refusals = new RefusalLimit(options.maxRefusals ?? 5);
  }

  /** Throws, in place of asking the model again, if the run must end. */
  async beginStep(first: boolean): Promise<[Listing, Coverage]> {
    const fault = this.#fault;
    this.#fault = undefined;
    if (fault) throw fault.error;
    if (first) this.#refusals.clear();
    this.#refusals.check();
    this.written.clear();
    const listing = await this.chat.query();
    this.#coverage = await coverageOf(this.chat, listing.revision);
    return [listing, this.#coverage];
  }

  /** Whether approval is all that the call lacks. Nothing is reserved while a person thinks. */
  async needsApproval(tool: string, input: unknown, execution: Execution): Promise<boolean> {
    if (approvalOf(tool, input, execution)) return true; // the SDK asks again as it resumes
    if (this.#coverage?.mayNeedApproval(tool) === false) return false;
    const call = await this.#callOf(tool, input, this.written.of(tool, execution.toolCallId));
    const [verdict] = await this.chat.admitAll([call], { dryRun: true });
    return !verdict!.allowed && verdict!.reason === Reason.APPROVAL_NEEDED;
  }

  /** Gives the guard of an admitted call, or throws what the model is to be told. */
  async admit(tool: string, input: unknown, execution: Execution): Promise<Guard> {
    const { approver, isCleanFailure } = this.options;
    const approval = approvalOf(tool, input, execution);
    const call = approval
      ? { ...(await this.#callOf(tool, input, approval.written)), approved: true, approver }
      : await this.#callOf(tool, input, this.written.of(tool, execution.toolCallId));
    // The sidecar lets a named approval run once, however often its messages are sent.
    const requestId = approval && this.#requestId(tool, approval.id);
    const signal = execution.abortSignal;
    let guard: Guard;
    try {
      guard = (await this.chat.calls([call], { requestId, isCleanFailure, signal }))[0]!;
    } catch (error) {
      if (!signal?.aborted) this.#fault = { error };
      throw error;
    }

    const { verdict } = guard;
    if (!verdict.allowed) {
      this.#refusals.count(call, verdict);
      const spent = approval && verdict.reason === Reason.APPROVAL_NEEDED;
      throw new Refused(verdict, spent ? approvalSpent(tool) : explained(verdict));
    }
    this.#refusals.clear();
    return guard;
  }

  #callOf(tool: string, input: unknown, written: string | undefined): Promise<Call> {
    return callOf(tool, this.tools[tool]?.inputSchema, input, written);
  }

  #requestId(tool: string, approval: string): string {
    const named = JSON.stringify([this.chat.toolset, this.chat.id, tool, approval]);
    return `approval:${createHash("sha256").update(named).digest("hex")}:${randomUUID()}`;
  }
}
