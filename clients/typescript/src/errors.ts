import type { Verdict } from "./gen/toollatch/v1/latch.js";

/** The call may not start. Give the model the message in place of a result. */
export class Refused extends Error {
  override readonly name = "Refused";

  constructor(
    readonly verdict: Verdict,
    message = verdict.message,
  ) {
    super(message);
  }

  override toString(): string {
    return this.message;
  }
}

/** A request was not answered. It is never a yes. `code` is the gRPC status code. */
export class LatchError extends Error {
  override readonly name = this.constructor.name;
  readonly code: number = 2;
}

/** The request is malformed or over a limit. Nothing changed. */
export class InvalidArgument extends LatchError {
  override readonly code = 3;
}

/** There is no such toolset, run or tool. Nothing changed. */
export class NotFound extends LatchError {
  override readonly code = 5;
}

/** The token is an agent's, and the request is an operator's. Nothing changed. */
export class PermissionDenied extends LatchError {
  override readonly code = 7;
}

/** There is no room for the request now. Nothing changed. */
export class ResourceExhausted extends LatchError {
  override readonly code = 8;
}

/** The request contradicts what is already so. Nothing changed. */
export class FailedPrecondition extends LatchError {
  override readonly code = 9;
}

/** A fault in toollatch itself. */
export class Internal extends LatchError {
  override readonly code = 13;
}

/** The sidecar or its store did not answer in time. A write may have happened. */
export class Unavailable extends LatchError {
  override readonly code = 14;
}

/** What the store holds is damaged. */
export class DataLoss extends LatchError {
  override readonly code = 15;
}

/** The bearer token is missing or wrong. */
export class Unauthenticated extends LatchError {
  override readonly code = 16;
}

const BY_STATUS: Partial<Record<number, typeof LatchError>> = {
  1: Unavailable, // CANCELLED
  3: InvalidArgument,
  4: Unavailable, // DEADLINE_EXCEEDED
  5: NotFound,
  7: PermissionDenied,
  8: ResourceExhausted,
  9: FailedPrecondition,
  14: Unavailable,
  15: DataLoss,
  16: Unauthenticated,
};

export function errorOf(status: number, message: string): LatchError {
  return new (BY_STATUS[status] ?? Internal)(message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
