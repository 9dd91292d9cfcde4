// A round trip costs far more than an operation does. So the Query, Admit and
// Record requests of one turn of the event loop travel together, in a Batch.

import { errorOf, Internal, InvalidArgument, ResourceExhausted, Unavailable } from "../errors.js";
import * as pb from "../gen/toollatch/v1/latch.js";
import type { Channel } from "./channel.js";
import { decoded, framed } from "./wire.js";

export const SERVICE = "/toollatch.v1.LatchService/";

const MOST_OPERATIONS = 256;

type Kind = keyof pb.Operation;

interface Waiting {
  kind: Kind;
  operation: pb.Operation;
  resolve(answer: unknown): void;
  reject(error: unknown): void;
}

export class Batcher {
  readonly #waiting: Waiting[] = [];

  constructor(private readonly channel: Channel) {}

  send<K extends Kind>(
    kind: K,
    operation: Pick<pb.Operation, K>,
  ): Promise<NonNullable<pb.Result[K]>> {
    return new Promise((resolve, reject) => {
      const count = this.#waiting.push({ kind, operation, resolve, reject });
      if (count === MOST_OPERATIONS) this.#flush();
      else if (count === 1) setImmediate(this.#flush);
    });
  }

  readonly #flush = (): void => {
    if (this.#waiting.length > 0) void this.#exchange(this.#waiting.splice(0));
  };

  async #exchange(batch: Waiting[]): Promise<void> {
    const deadline = this.channel.deadline();
    let results: pb.Result[];
    try {
      const frame = framed(pb.BatchRequest, { operations: batch.map((each) => each.operation) });
      const reply = await this.channel.send(`${SERVICE}Batch`, frame, "unanswered", deadline);
      results = decoded(pb.BatchResponse, reply).results;
      if (results.length !== batch.length) throw new Internal("the reply is of the wrong length");
    } catch (error) {
      // One may be malformed, or together they may pass a limit that none of them does.
      const apart = error instanceof InvalidArgument || error instanceof ResourceExhausted;
      for (const waiting of batch) {
        if (apart) waiting.resolve(this.#alone(waiting.operation, deadline));
        else waiting.reject(error);
      }
      return;
    }
    batch.forEach((waiting, index) => {
      const result = results[index]!;
      const answer = result[waiting.kind];
      if (answer) return waiting.resolve(answer);
      const error = errorOf(result.error?.code ?? 0, result.error?.message ?? "the reply is empty");
      const passing = error instanceof Unavailable || error instanceof ResourceExhausted;
      if (passing) waiting.resolve(this.#alone(waiting.operation, deadline));
      else waiting.reject(error);
    });
  }

  async #alone({ query, admit, record }: pb.Operation, deadline: number): Promise<unknown> {
    const send = (method: string, frame: Buffer) =>
      this.channel.send(
        SERVICE + method,
        frame,
        record ? "unanswered or overloaded" : "unanswered",
        deadline,
      );
    if (query)
      return decoded(pb.QueryResponse, await send("Query", framed(pb.QueryRequest, query)));
    if (admit)
      return decoded(pb.AdmitResponse, await send("Admit", framed(pb.AdmitRequest, admit)));
    return decoded(pb.RecordResponse, await send("Record", framed(pb.RecordRequest, record!)));
  }
}
