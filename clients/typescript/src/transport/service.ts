import * as pb from "../gen/toollatch/v1/latch.js";
import { Batcher, SERVICE } from "./batcher.js";
import type { Channel, Retry } from "./channel.js";
import { type Codec, decoded, framed } from "./wire.js";

const HEALTH_CHECK = "/grpc.health.v1.Health/Check";
const SERVING = Buffer.of(8, 1);

/** LatchService's methods, each with the retries that are safe for it. */
export class Service {
  readonly #batcher: Batcher;

  constructor(
    readonly channel: Channel,
    readonly warn: (message: string) => void,
  ) {
    this.#batcher = new Batcher(channel);
  }

  query(query: pb.QueryRequest): Promise<pb.QueryResponse> {
    return this.#batcher.send("query", { query });
  }

  admit(admit: pb.AdmitRequest): Promise<pb.AdmitResponse> {
    return this.#batcher.send("admit", { admit });
  }

  record(record: pb.RecordRequest): Promise<pb.RecordResponse> {
    return this.#batcher.send("record", { record });
  }

  register = this.#method("Register", pb.RegisterRequest, pb.RegisterResponse, "unanswered");
  describe = this.#method("Describe", pb.DescribeRequest, pb.DescribeResponse, "unanswered");
  history = this.#method("History", pb.HistoryRequest, pb.HistoryResponse, "unanswered");
  reset = this.#method("Reset", pb.ResetRequest, pb.ResetResponse, "never");
  delete = this.#method("Delete", pb.DeleteRequest, pb.DeleteResponse, "never");
  fork = this.#method("Fork", pb.ForkRequest, pb.ForkResponse, "never");
  checkApproval = this.#method(
    "CheckApproval",
    pb.CheckApprovalRequest,
    pb.CheckApprovalResponse,
    "unanswered",
  );

  async health(): Promise<boolean> {
    const empty = framed(pb.LocateRequest, {});
    return SERVING.equals(
      await this.channel.send(HEALTH_CHECK, empty, "never", this.channel.deadline()),
    );
  }

  #method<Request, Reply>(name: string, input: Codec<Request>, output: Codec<Reply>, retry: Retry) {
    return async (request: Request): Promise<Reply> => {
      const frame = framed(input, request);
      return decoded(
        output,
        await this.channel.send(SERVICE + name, frame, retry, this.channel.deadline()),
      );
    };
  }
}
