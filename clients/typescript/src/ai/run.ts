import type { ModelMessage } from "ai";
import { approvalName, lacksOnlyTheChatsYes } from "../adapter/approvals.js";
import { type Coverage, coverageOf } from "../adapter/coverage.js";
import { mayBeNested } from "../adapter/nesting.js";
import type { AdapterOptions } from "../adapter/options.js";
import { outsideTags } from "../adapter/prompts.js";
import { explained, refusalKey, RefusalLimit } from "../adapter/refusals.js";
import type { Call, Conversation } from "../conversation.js";
import { Refused } from "../errors.js";
import type { Guard } from "../guard.js";
import type { Listing } from "../listing.js";
import { annotateSpan } from "../tracing.js";
import { approvalOf, type Denial, denialsIn } from "./approvals.js";
import { callOf, WrittenCalls } from "./arguments.js";
import { isFromMcpClient } from "./mcp.js";
import { idOf, userMessagesIn } from "./prompts.js";
import type { Execution, StepStart, Tool } from "./types.js";

export interface LatchOptions extends AdapterOptions {
  /** The person's own part of a message's text, or undefined if no person sent it. */
  userText?: (text: string, message: ModelMessage) => string | undefined;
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
    this.#refusals = new RefusalLimit(options.maxRefusals);
  }

  /** Throws, in place of asking the model again, if the run must end. */
  async beginStep(step: StepStart): Promise<[Listing, Coverage]> {
    const fault = this.#fault;
    this.#fault = undefined;
    if (fault) throw fault.error;
    if (step.stepNumber === 0) this.#refusals.clear();
    for (const denial of denialsIn(step.messages)) await this.#deny(denial);
    this.#refusals.check();
    this.written.clear();
    let listing = await this.chat.query();
    if (listing.userEvent && !mayBeNested()) listing = await this.#recordPrompt(step, listing);
    this.#coverage = await coverageOf(this.chat, listing.revision);
    return [listing, this.#coverage];
  }

  /** Whether the chat's approval is all that the call lacks. Nothing is reserved meanwhile. */
  async needsApproval(tool: string, input: unknown, execution: Execution): Promise<boolean> {
    if (approvalOf(tool, input, execution)) return true; // the SDK asks again as it resumes
    if (this.#coverage?.mayNeedApproval(tool) === false) return false;
    const call = await this.#callOf(tool, input, this.written.of(tool, execution.toolCallId));
    return lacksOnlyTheChatsYes(this.chat, call);
  }

  /** Gives the guard of an admitted call, or throws what the model is to be told. */
  async admit(tool: string, input: unknown, execution: Execution): Promise<Guard> {
    const { isCleanFailure } = this.options;
    const approval = approvalOf(tool, input, execution);
    const call = approval
      ? this.#answered(await this.#callOf(tool, input, approval.written), approval.id, true)
      : await this.#callOf(tool, input, this.written.of(tool, execution.toolCallId));
    const signal = execution.abortSignal;
    let guard: Guard;
    try {
      guard = (await this.chat.calls([call], { isCleanFailure, signal }))[0]!;
    } catch (error) {
      if (!signal?.aborted) this.#fault = { error };
      throw error;
    }

    const { verdict } = guard;
    if (!verdict.allowed) {
      annotateSpan(verdict);
      this.#refusals.count(refusalKey(call, verdict), verdict);
      throw new Refused(verdict, explained(verdict));
    }
    this.#refusals.clear();
    return guard;
  }

  async #recordPrompt(step: StepStart, listing: Listing): Promise<Listing> {
    const { userText = outsideTags } = this.options;
    const steering = step.experimental_steeringMessages?.length ?? 0;
    for (const sent of userMessagesIn(step.messages, step.stepNumber === 0, steering)) {
      const own = userText(sent.text, sent.message) ?? undefined;
      if (own === undefined) continue;
      listing = await this.chat.userMessage(own, idOf(sent, own), { listing });
    }
    return listing;
  }

  async #callOf(name: string, input: unknown, written: string | undefined): Promise<Call> {
    const tool = this.tools[name];
    // The SDK's MCP client has no way to send the key to its server.
    const sendsKey = tool !== undefined && !isFromMcpClient(tool);
    return { ...(await callOf(name, tool?.inputSchema, input, written)), sendsKey };
  }

  async #deny({ id, tool, input, times }: Denial): Promise<void> {
    const call = this.#answered(await this.#callOf(tool, input, undefined), id, false);
    const [verdict] = await this.chat.admitAll([call]);
    this.#refusals.count(refusalKey(call, verdict!), verdict!, times);
  }

  #answered(call: Call, request: string, approved: boolean): Call {
    const approval = approvalName(this.chat, call.tool, request);
    return { ...call, approved, approval, approver: this.options.approver };
  }
}
