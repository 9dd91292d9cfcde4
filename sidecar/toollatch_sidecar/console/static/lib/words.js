// Numbers, times and the contract's constants, as people say them.

/** @type {Record<string, string>} */
export const REASONS = {
  REASON_PAUSED: "Paused",
  REASON_UNKNOWN_TOOL: "Unknown tool",
  REASON_BAD_ARGUMENTS: "Bad arguments",
  REASON_RUN_LIMIT: "Run limit",
  REASON_SAME_PARAMETERS: "Repeated call",
  REASON_LIMIT_REACHED: "Limit reached",
  REASON_BLOCKED: "Blocked",
  REASON_PREREQUISITES_RUNNING: "Prerequisite running",
  REASON_PREREQUISITES_MISSING: "Prerequisite missing",
  REASON_CONDITION_FAILED: "Condition failed",
  REASON_APPROVAL_NEEDED: "Approval needed",
  REASON_APPROVAL_DENIED: "Approval denied",
};

/** @type {[number, string][]} */
const UNITS = [
  [86_400, "day"],
  [3_600, "hour"],
  [60, "minute"],
];

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string | number} number a decimal one comes as text, so that no digit is lost */
export function amount(number) {
  return String(number).replace(/^-?[1-9]\d*(?=(\.\d+)?$)/, (whole) =>
    BigInt(whole).toLocaleString("en"),
  );
}

/** @param {Freed} free */
export function freed(free) {
  return `${free.adjusted ? "Adjusted by" : "Freed"} ${amount(free.amount)}`;
}

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const unit = UNITS.find(([size]) => seconds >= size);
  return unit ? `${counted(Math.floor(seconds / unit[0]), unit[1])} ago` : "just now";
}

/** @param {string} time */
export function exactly(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}
