// Verdicts on OpenTelemetry's spans. Every 1.x copy of its API shares these two symbols, so the
// package needs none of its own.

import { Reason, type Verdict } from "./gen/toollatch/v1/latch.js";

const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

interface Span {
  spanContext(): { traceId: string };
  setAttributes(attributes: Record<string, string>): unknown;
}

interface Globals {
  [API]?: { context?: { active(): { getValue(key: symbol): Span | undefined } } };
}

function activeSpan(): Span | undefined {
  return (globalThis as Globals)[API]?.context?.active().getValue(SPAN);
}

/** Empty outside a trace. */
export function traceId(): string {
  const id = activeSpan()?.spanContext().traceId;
  return id && /[^0]/.test(id) ? id : "";
}

/** Sets every attribute, so that none is left over from an earlier call in the same span. */
export function annotateSpan({ allowed, reason, rule, run }: Verdict): void {
  activeSpan()?.setAttributes({
    "toollatch.verdict": allowed ? "allowed" : "refused",
    "toollatch.reason": reason === Reason.UNSPECIFIED ? "" : reason.replace("REASON_", ""),
    "toollatch.rule": rule,
    "toollatch.run": run,
  });
}
