import { unescape } from "node:querystring";
import { errorOf, Internal, type LatchError, Unavailable } from "../errors.js";
import { FRAME_HEADER } from "./wire.js";

/**
 * Unary gRPC on one socket. It never reconnects, since the fast lane must be proved anew on each
 * connection. An idle one does not keep the process alive.
 */
export interface Connection {
  authorization: string | undefined;
  readonly usable: boolean;
  /** Gives the reply's message. `deadline` is on the clock of `performance.now`. */
  call(path: string, frame: Buffer, deadline: number): Promise<Buffer>;
  /** Calls that are under way end first. */
  close(): void;
}

/** The peer certainly has not acted on the request, so even one that is sent once may go again. */
export class Unprocessed extends Unavailable {
  override readonly name = "Unavailable";
}

export function millisecondsTo(deadline: number): number {
  return Math.max(1, Math.ceil(deadline - performance.now()));
}

/** The message in a call's body, or the error that its grpc-status and grpc-message stand for. */
export function replyOf(status: string, text: string, chunks: Buffer[]): Buffer | LatchError {
  if (status !== "0") return errorOf(Number(status), unescape(text) || `gRPC status ${status}`);
  const body = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
  const length = body.length - FRAME_HEADER;
  const whole = length >= 0 && body[0] === 0 && body.readUInt32BE(1) === length;
  return whole ? body.subarray(FRAME_HEADER) : new Internal("the reply is not one gRPC message");
}
