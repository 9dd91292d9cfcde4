import { createHmac } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { ModelMessage, ToolApprovalResponse } from "ai";
import { jsonText } from "../json.js";
import type { Run } from "./run.js";
import type { ApprovalStatus, Execution, Settings, ToolApproval } from "./types.js";

interface Approval {
  id: string;
  /** The input before the schema changed it, where the SDK kept that. */
  written: string | undefined;
}

/** The person's yes to this very call, if the run is resuming from one. */
export function approvalOf(
  tool: string,
  input: unknown,
  { toolCallId, messages }: Execution,
): Approval | undefined {
  const last = messages.at(-1);
  if (last?.role !== "tool") return undefined;
  const answers = last.content.filter((part) => part.type === "tool-approval-response");
  const answered = last.content.some(
    (part) => part.type === "tool-result" && part.toolCallId === toolCallId,
  );
  if (answers.length === 0 || answered) return undefined;

  // Ids may repeat in a conversation, so only the latest call of this id, and its request, count.
  const parts = messages.flatMap(assistantParts);
  const at = parts.findLastIndex(
    (part) => part.type === "tool-call" && part.toolCallId === toolCallId,
  );
  const shown = parts[at];
  if (
    shown?.type !== "tool-call" ||
    shown.toolName !== tool ||
    !isDeepStrictEqual(shown.input, input)
  ) {
    return undefined;
  }
  const requests = parts
    .slice(at)
    .filter((part) => part.type === "tool-approval-request")
    .filter((part) => part.toolCallId === toolCallId);
  // Two requests mean two calls of one id in one turn, and the SDK would run the last for either.
  const [request] = requests;
  const answer = answers.find((each) => each.approvalId === request?.approvalId);
  if (!request || requests.length > 1 || answer?.approved !== true) return undefined;
  const written = "inputSchemaInput" in request ? jsonText(request.inputSchemaInput) : undefined;
  return { id: request.approvalId, written };
}

export interface Denial {
  id: string;
  tool: string;
  input: unknown;
  /** How often this call was denied, back to the user's last message or a call that ran. */
  times: number;
}

/** The no's that answer the model's last turn. The SDK calls nothing of a tool's for them. */
export function denialsIn(messages: ModelMessage[]): Denial[] {
  const answers = messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1);
  if (!answers.flatMap(toolParts).some(isNo)) return [];

  const calls = new Map<string, { tool: string; input: unknown }>(); // by the call's latest id
  const shown = new Map<string, { tool: string; input: unknown }>(); // by the approval's id
  const counts = new Map<string, number>();
  const denials: Denial[] = [];
  for (const message of messages) {
    if (message.role === "user") counts.clear();
    for (const part of [...assistantParts(message), ...toolParts(message)]) {
      if (part.type === "tool-call" && !part.providerExecuted) {
        calls.set(part.toolCallId, { tool: part.toolName, input: part.input });
      } else if (part.type === "tool-approval-request" && calls.has(part.toolCallId)) {
        shown.set(part.approvalId, calls.get(part.toolCallId)!);
      } else if (part.type === "tool-result" && !/^error|denied$/.test(part.output.type)) {
        counts.clear();
      } else if (isNo(part) && shown.has(part.approvalId)) {
        const call = shown.get(part.approvalId)!;
        const key = jsonText(call, true);
        const times = (counts.get(key) ?? 0) + 1;
        counts.set(key, times);
        if (answers.includes(message)) denials.push({ id: part.approvalId, ...call, times });
      }
    }
  }
  return denials;
}

function isNo(part: { type: string; approved?: boolean }): part is ToolApprovalResponse {
  return part.type === "tool-approval-response" && !part.approved;
}

function toolParts({ role, content }: ModelMessage) {
  return role === "tool" ? content : [];
}

function assistantParts({ role, content }: ModelMessage) {
  return role === "assistant" && typeof content !== "string" ? content : [];
}

/** The options that make the SDK ask where the rules do, whatever the host's own policy says. */
export function withApprovals(run: Run, given: Settings): Settings {
  // With any secret, the SDK signs the call that it shows, and will not resume with another.
  // Each conversation has a secret of its own, so that a fork cannot use its parent's yes.
  const conversation = JSON.stringify([run.chat.toolset, run.chat.id]);
  const own = given.experimental_toolApprovalSecret;
  return {
    experimental_toolApprovalSecret: own
      ? createHmac("sha256", own).update(conversation).digest("hex")
      : conversation,
    ...(given.toolApproval && { toolApproval: askingToo(run, given.toolApproval) }),
  };
}

/** A `toolApproval` replaces each tool's own `needsApproval`, ours included. */
function askingToo(run: Run, policy: ToolApproval): ToolApproval {
  async function stricter(own: ApprovalStatus, tool: string, input: unknown, execution: Execution) {
    const type = typeof own === "object" ? own.type : own;
    if (type === "denied" || type === "user-approval") return own;
    return (await run.needsApproval(tool, input, execution)) ? "user-approval" : own;
  }

  if (typeof policy === "function") {
    return async (asked) => {
      const { toolName, toolCallId, input } = asked.toolCall;
      return stricter(await policy(asked), toolName, input, {
        toolCallId,
        messages: asked.messages,
      });
    };
  }
  const entries = Object.entries(policy)
    .filter(([, own]) => own !== undefined && own !== null)
    .map(
      ([tool, own]) =>
        [
          tool,
          async (input: unknown, execution: Execution) =>
            stricter(
              typeof own === "function" ? await own(input, execution) : own,
              tool,
              input,
              execution,
            ),
        ] as const,
    );
  return Object.fromEntries(entries);
}
