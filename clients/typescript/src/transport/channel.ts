import { setTimeout as sleep } from "node:timers/promises";
import { InvalidArgument, ResourceExhausted, Unavailable } from "../errors.js";
import { type Connection, Unprocessed } from "./connection.js";
import { connect } from "./discovery.js";
import type { Endpoint } from "./endpoint.js";

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 200;
const MAX_REQUEST_BYTES = 16 << 20;

/** When a request is sent again. Each of them waits for a connection. */
export type Retry =
  | "never" // a second attempt could erase a run made after the first
  | "unanswered"
  | "unanswered or overloaded"; // an outcome: the tool has run, and this says so

/** Keeps one connection to a sidecar, and repeats requests until their deadline. */
export class Channel {
  #connection: Connection | undefined;
  #connecting: Promise<Connection> | undefined;
  #closed = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly authorization: string | undefined,
    private readonly timeoutMs: number,
  ) {}

  deadline(): number {
    return performance.now() + this.timeoutMs;
  }

  /** Every attempt sends the same bytes, and so the same request ids. */
  async send(path: string, frame: Buffer, retry: Retry, deadline: number): Promise<Buffer> {
    if (frame.length > MAX_REQUEST_BYTES) {
      throw new InvalidArgument("the request is over the limit of 16 MiB: send less at a time");
    }
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      let connection: Connection | undefined;
      try {
        connection = this.#connection?.usable ? this.#connection : await this.#connect(deadline);
        return await connection.call(path, frame, deadline);
      } catch (error) {
        const again =
          error instanceof Unavailable
            ? retry !== "never" || !connection || error instanceof Unprocessed
            : error instanceof ResourceExhausted && retry === "unanswered or overloaded";
        if (!again || this.#closed || deadline - performance.now() < 2 * pause) {
          throw this.#explained(error);
        }
      }
      await sleep(pause * (0.5 + Math.random() / 2));
    }
  }

  close(): void {
    this.#closed = true;
    this.#connection?.close();
  }

  async #connect(deadline: number): Promise<Connection> {
    if (this.#closed) throw new Unavailable("this client is closed");
    this.#connecting ??= connect(this.endpoint, this.authorization, deadline).finally(() => {
      this.#connecting = undefined;
    });
    this.#connection = await this.#connecting;
    if (this.#closed) this.#connection.close();
    return this.#connection;
  }

  #explained(error: unknown): unknown {
    if (!(error instanceof Unavailable)) return error;
    return new Unavailable(
      `no answer from toollatch at ${this.endpoint.address}: ${error.message}`,
    );
  }
}
