export { Client, type ClientOptions } from "./client.js";
export type * from "./conversation.js";
export {
  DataLoss,
  FailedPrecondition,
  Internal,
  InvalidArgument,
  LatchError,
  NotFound,
  PermissionDenied,
  Refused,
  ResourceExhausted,
  Unauthenticated,
  Unavailable,
} from "./errors.js";
export {
  type DescribeResponse as Rules,
  Outcome,
  Reason,
  type RecordResponse as Recorded,
  type RegisterResponse as Registration,
  type Verdict,
} from "./gen/toollatch/v1/latch.js";
export type { Guard, GuardOptions } from "./guard.js";
export type { JsonObject } from "./json.js";
export type { Listing } from "./listing.js";
export type { Tls } from "./transport/endpoint.js";
