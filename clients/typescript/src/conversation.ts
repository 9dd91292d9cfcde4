import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Internal, InvalidArgument } from "./errors.js";
import { visible } from "./filter.js";
import * as pb from "./gen/toollatch/v1/latch.js";
import { Guard, type GuardOptions, resultText } from "./guard.js";
import { type JsonObject, objectText } from "./json.js";
import { Listing } from "./listing.js";
import { traceId } from "./tracing.js";
import type { Service } from "./transport/service.js";

export interface CallDetails {
  /** A person approved this very call. */
  approved?: boolean;
  /** Your name for that one decision. A yes starts one run. Without `approved`, it is a no. */
  approval?: string;
  /** Who decided, for the record. */
  approver?: string;
  /** The arguments as your validator hands them to the tool. */
  validated?: JsonObject;
  /** The tool's JSON Schema, if the manifest has none. Text that it declares stays text. */
  schema?: JsonObject;
  /** The tool can get its run's key, as `idempotentFor` needs. True by default only in a guard. */
  sendsKey?: boolean;
  /** A trace's id, for the record. By default, that of OpenTelemetry's active span. */
  trace?: string;
}

export interface Call extends CallDetails {
  tool: string;
  /** Best as the text that the model wrote: JSON.parse rounds long integers. */
  arguments?: JsonObject;
}

export interface WithContext {
  /** What expressions read as `context`, in place of the conversation's. Never from the model. */
  context?: JsonObject;
}

export interface RequestOptions extends WithContext {
  /** A random id of your own, for retries of your own. */
  requestId?: string;
}

export interface AdmitOptions extends RequestOptions {
  /** Gives the verdicts, and reserves nothing. */
  dryRun?: boolean;
}

/** Where a verdict `wantsResult`: the result, and a run's arguments again, as none are stored. */
export interface RecordOptions extends RequestOptions {
  result?: unknown;
  /** With an unknown outcome: the result is the tool's own error, for `failsWhen` to judge. */
  toolError?: boolean;
  arguments?: JsonObject;
  validated?: JsonObject;
}

/** Who cleared the runs and why, for the record. */
export interface ResetOptions {
  by?: string;
  note?: string;
}

export interface Run {
  id: string;
  tool: string;
  /** Undefined while it is pending. */
  outcome: pb.Outcome | undefined;
  /** The seconds since it ended or, while it is pending, since it started. */
  age: number;
  reset: boolean;
  /** Its idempotency key, or empty if it has none. */
  key: string;
}

const ASK_AGAIN_MS = 1000; // while a request for approval is open
const ENDINGS: pb.Outcome[] = [pb.Outcome.SUCCEEDED, pb.Outcome.FAILED, pb.Outcome.UNKNOWN];

/** One conversation. It holds no state: make one whenever it is handy. */
export class Conversation {
  /** @internal */
  readonly service: Service;
  readonly #context: string;

  /** @internal */
  constructor(
    service: Service,
    readonly toolset: string,
    readonly id: string,
    context: JsonObject | undefined,
  ) {
    if (typeof id !== "string" || !id) {
      throw new InvalidArgument("toollatch needs to know which conversation this is: give its id");
    }
    this.service = service;
    this.#context = objectText(context); // as text, so later changes do not reach it
  }

  /** The tools that the model may see now; with `explain`, why each other one is hidden. */
  async query(options: WithContext & { explain?: boolean } = {}): Promise<Listing> {
    const reply = await this.service.query({
      toolset: this.toolset,
      conversation: this.id,
      explain: options.explain ?? false,
      context: this.#contextOf(options),
    });
    return new Listing(reply);
  }

  /** Those of your own tools that the model may see now, in their order. */
  filter<T>(tools: readonly T[], options?: WithContext): Promise<T[]>;
  filter<T extends object>(tools: T, options?: WithContext): Promise<Partial<T>>;
  async filter(tools: object, options?: WithContext): Promise<object> {
    return visible(tools, await this.query(options));
  }

  /** Admits the call or throws `Refused`, runs the tool, and records how it ended. */
  async call<T>(
    tool: string,
    args: JsonObject | undefined,
    run: (guard: Guard) => T | PromiseLike<T>,
    options: CallDetails & WithContext & GuardOptions = {},
  ): Promise<T> {
    if (typeof run !== "function") throw new TypeError("call takes the tool's function third");
    options.signal?.throwIfAborted();
    const call = message(tool, args, options, true);
    const request = this.#admitRequest([call], options, false);
    const [verdict] = verdictsOf(request, await this.service.admit(request));
    return await new Guard(this.service, request, call, verdict!, options).run(run);
  }

  /** Admits one turn's calls together, now. Run or release each guard. */
  async calls(
    calls: readonly Call[],
    options: RequestOptions & GuardOptions = {},
  ): Promise<Guard[]> {
    options.signal?.throwIfAborted();
    const messages = calls.map((call) => message(call.tool, call.arguments, call, true));
    const request = this.#admitRequest(messages, options, false);
    return verdictsOf(request, await this.service.admit(request)).map(
      (verdict, index) => new Guard(this.service, request, request.calls[index]!, verdict, options),
    );
  }

  /** Checks a call and, if the verdict is `allowed`, reserves a run for you to `record`. */
  async admit(
    tool: string,
    args?: JsonObject,
    options: CallDetails & AdmitOptions = {},
  ): Promise<pb.Verdict> {
    const [verdict] = await this.admitAll([{ ...options, tool, arguments: args }], options);
    return verdict!;
  }

  /** Decides first to last: an admitted call is a pending run for those after it. */
  async admitAll(calls: readonly Call[], options: AdmitOptions = {}): Promise<pb.Verdict[]> {
    const request = this.#admitRequest(calls.map(messageOfCall), options, options.dryRun ?? false);
    return verdictsOf(request, await this.service.admit(request));
  }

  /** States how the run with this id ended, or that a call or an event happened without `admit`. */
  async record(
    subject: string | Call,
    outcome: pb.Outcome = pb.Outcome.SUCCEEDED,
    options: RecordOptions = {},
  ): Promise<pb.RecordResponse> {
    if (!ENDINGS.includes(outcome)) {
      throw new InvalidArgument(`an outcome is one of ${ENDINGS.join(", ")}`);
    }
    return this.service.record({
      toolset: this.toolset,
      conversation: this.id,
      ...(typeof subject === "string" ? { run: subject } : { call: messageOfCall(subject) }),
      outcome,
      requestId: options.requestId || randomUUID(),
      context: this.#contextOf(options),
      result: resultText(options.result),
      toolError: options.toolError === true,
      arguments: objectText(options.arguments),
      validated: objectText(options.validated),
    });
  }

  /**
   * Records what a person sent, once for each `id`, and gives what the model may then see. Nothing
   * is sent to a toolset with no `userMessage` event. A `listing` saves asking for that.
   */
  async userMessage(
    text: string,
    id: string,
    options: { listing?: Listing } = {},
  ): Promise<Listing> {
    const listing = options.listing ?? (await this.query());
    if (!listing.userEvent) return listing;
    if (typeof text !== "string" || !id) {
      throw new InvalidArgument("a person's message takes its text, and an id that is not empty");
    }
    const details = { result: text, requestId: `message:${id}` };
    const { warnings } = await this.record({ tool: listing.userEvent }, undefined, details);
    for (const warning of warnings) this.service.warn(`a message in '${this.id}': ${warning}`);
    return this.query();
  }

  /** Whether a verdict's `approval` was decided, or lapsed, in time. Then make the call again. */
  async waitForApproval(approval: string, timeoutMs: number): Promise<boolean> {
    if (!(timeoutMs >= 0)) throw new InvalidArgument("timeoutMs is a number of milliseconds");
    const deadline = performance.now() + timeoutMs;
    while (!(await this.service.checkApproval({ toolset: this.toolset, approval })).ended) {
      const left = deadline - performance.now();
      if (left <= 0) return false;
      await sleep(Math.min(left, ASK_AGAIN_MS));
    }
    return true;
  }

  /** Clears these tools' ended runs: they no longer grant, count or block. */
  async reset(tools: readonly string[], { by = "", note = "" }: ResetOptions = {}): Promise<void> {
    await this.service.reset({ ...this.#key, tools: [...tools], all: false, by, note });
  }

  /** Clears every ended run. */
  async resetAll({ by = "", note = "" }: ResetOptions = {}): Promise<void> {
    await this.service.reset({ ...this.#key, tools: [], all: true, by, note });
  }

  /** Copies the history and kept values to an id that is not in use, and gives the copy. */
  async fork(newId: string): Promise<Conversation> {
    const copy = new Conversation(this.service, this.toolset, newId, this.#context);
    await this.service.fork({ ...this.#key, newConversation: newId });
    return copy;
  }

  /** Removes the conversation, pending runs included. */
  async delete(): Promise<void> {
    await this.service.delete(this.#key);
  }

  /** Every run, oldest first. */
  async history(): Promise<Run[]> {
    const runs: Run[] = [];
    let pageToken = "";
    do {
      const page = await this.service.history({ ...this.#key, pageSize: 0, pageToken });
      runs.push(...page.runs.map(runOf));
      pageToken = page.nextPageToken;
    } while (pageToken);
    return runs;
  }

  get #key() {
    return { toolset: this.toolset, conversation: this.id };
  }

  #contextOf({ context }: WithContext): string {
    return context === undefined ? this.#context : objectText(context);
  }

  #admitRequest(calls: pb.Call[], options: RequestOptions, dryRun: boolean): pb.AdmitRequest {
    return {
      toolset: this.toolset,
      conversation: this.id,
      calls,
      requestId: options.requestId || randomUUID(),
      dryRun,
      context: this.#contextOf(options),
    };
  }
}

function message(
  tool: string,
  args: JsonObject | undefined,
  details: CallDetails,
  guarded: boolean,
): pb.Call {
  return {
    tool,
    arguments: objectText(args),
    approved: details.approved === true, // a promise, or "no", is no approval
    validated: objectText(details.validated),
    approver: details.approver ?? "",
    approval: details.approval ?? "",
    schema: objectText(details.schema),
    sendsKey: (details.sendsKey ?? guarded) === true,
    trace: details.trace ?? traceId(),
  };
}

function messageOfCall(call: Call): pb.Call {
  return message(call.tool, call.arguments, call, false);
}

function verdictsOf(request: pb.AdmitRequest, { verdicts }: pb.AdmitResponse): pb.Verdict[] {
  if (verdicts.length !== request.calls.length) {
    throw new Internal("the reply does not have one verdict for each call");
  }
  return verdicts;
}

function runOf(run: pb.Run): Run {
  return {
    ...run,
    outcome: run.outcome === pb.Outcome.UNSPECIFIED ? undefined : run.outcome,
    age: (run.age?.seconds ?? 0) + (run.age?.nanos ?? 0) / 1e9,
  };
}
