/** What every adapter takes. */
export interface AdapterOptions {
  /** False keeps the model's tool list fixed, and only refuses. */
  hide?: boolean;
  /** The name to record with a person's answer. */
  approver?: string;
  /** Whether an error of a tool's means that it certainly had no effect. */
  isCleanFailure?: (error: unknown) => boolean;
  /** The run ends when one call has been refused this often in a row: 5. */
  maxRefusals?: number;
}
