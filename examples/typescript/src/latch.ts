// What an agent needs around the generated stubs: deadlines, retries, and a guard that runs a
// tool only after a yes.

import { randomUUID } from "node:crypto";
import { type CallOptions, credentials, Metadata, type ServiceError, status } from "@grpc/grpc-js";
import * as pb from "./gen/toollatch/v1/latch.js";

const ATTEMPTS = 3;
const UNANSWERED = [status.UNAVAILABLE, status.DEADLINE_EXCEEDED, status.CANCELLED];

/** A tool takes its arguments as JSON text. */
export type Tool = (args: string) => Promise<string>;

type Method<Request, Reply> = (
  request: Request,
  metadata: Metadata,
  options: CallOptions,
  done: (error: ServiceError | null, reply: Reply) => void,
) => unknown;

/** Connects to a sidecar on this machine, and reconnects quickly after it restarts. */
export function connect(address: string): pb.LatchServiceClient {
  return new pb.LatchServiceClient(address, credentials.createInsecure(), {
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 200,
  });
}

export class Conversation {
  constructor(
    private readonly service: pb.LatchServiceClient,
    private readonly key: { toolset: string; conversation: string },
    private readonly timeoutMs = 5000, // of each attempt at a request
  ) {}

  /** Sets the toolset's rules, from JSON or YAML. */
  async register(manifest: string): Promise<void> {
    const request = pb.RegisterRequest.create({ toolset: this.key.toolset, manifest });
    await this.send(this.service.register, request);
  }

  /** The tools that the model may see now. */
  async available(): Promise<string[]> {
    const listing = await this.send(this.service.query, pb.QueryRequest.create(this.key));
    return listing.available;
  }

  /**
   * Runs the tool if the rules allow it. Gives the text for the model: the tool's result, or why
   * the call was refused. If the sidecar does not answer, it throws and the tool does not run.
   */
  async call(name: string, args: string, tool: Tool): Promise<string> {
    const calls = [{ tool: name, arguments: args }];
    const request = pb.AdmitRequest.create({ ...this.key, calls, requestId: randomUUID() });
    const [verdict] = (await this.send(this.service.admit, request)).verdicts;
    if (!verdict.allowed) return verdict.message;

    let outcome = pb.Outcome.OUTCOME_UNKNOWN; // a tool that throws may have had an effect
    try {
      const result = await tool(args);
      outcome = pb.Outcome.OUTCOME_SUCCEEDED;
      return result;
    } finally {
      await this.record(verdict.run, outcome);
    }
  }

  /** Never costs the caller the tool's result: a run left pending still counts. */
  private async record(run: string, outcome: pb.Outcome): Promise<void> {
    try {
      await this.send(this.service.record, pb.RecordRequest.create({ ...this.key, run, outcome }));
    } catch (error) {
      console.warn(`run ${run} stays pending: ${error}`);
    }
  }

  /** Repeats a request that got no answer. It is the same message, with the same request id. */
  private async send<Request, Reply>(method: Method<Request, Reply>, request: Request) {
    for (let attempt = 1; ; attempt++) {
      const metadata = new Metadata({ waitForReady: true });
      const options = { deadline: Date.now() + this.timeoutMs };
      try {
        return await new Promise<Reply>((resolve, reject) =>
          method.call(this.service, request, metadata, options, (error, reply) =>
            error ? reject(error) : resolve(reply),
          ),
        );
      } catch (error) {
        if (!UNANSWERED.includes((error as ServiceError).code) || attempt === ATTEMPTS) throw error;
      }
    }
  }
}
