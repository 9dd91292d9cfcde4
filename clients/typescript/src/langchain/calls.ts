// One call of a tool, after all other middleware has had its say: it is judged, run and recorded.

import type { ToolCall, ToolMessage } from "@langchain/core/messages";
import { isGraphBubbleUp } from "@langchain/langgraph";
import type { ToolCallRequest } from "langchain";
import type { Call } from "../conversation.js";
import { jsonText } from "../json.js";
import { annotateSpan } from "../tracing.js";
import { isRunnable, type LatchedAgent } from "./agent.js";
import { answerFor, mayAsk } from "./approvals.js";
import { callName, callOf } from "./arguments.js";
import { Delivery } from "./deliveries.js";
import { addNote, errorMessage, refusalMessage, type Result } from "./messages.js";
import { replayed } from "./replays.js";
import { readError, readOutput } from "./results.js";

type Handler = (request: ToolCallRequest) => Result | Promise<Result>;

/** A call is known by the object of its arguments, which its tool gets in `toolCall`. */
const declaredFailed = new WeakSet<object>();

/**
 * Declares that this call had no effect, whatever the tool then returns or throws. It takes the
 * second argument of the tool's function. Where no adapter is running the tool, it does nothing.
 */
export function declareFailed(runtime: { toolCall?: { args: object } }): void {
  if (runtime.toolCall) declaredFailed.add(runtime.toolCall.args);
}

export async function judged(
  agent: LatchedAgent,
  request: ToolCallRequest,
  handler: Handler,
): Promise<Result> {
  const chat = agent.chat();
  const { toolCall, runtime } = request;
  // Middleware may give a tool of another name than the call's. The one that runs is judged.
  const tool = request.tool ?? agent.tools.get(toolCall.name);
  if (!isRunnable(tool))
    return errorMessage(toolCall, `Error: ${toolCall.name} is not a valid tool.`);

  let args = structuredClone(toolCall.args); // so that nobody changes them once they are judged
  let call = await callOf(tool, args);
  if (typeof call === "string") return misfit(toolCall, call);
  const answer = mayAsk(request.state.messages, toolCall.id)
    ? await answerFor(chat, call, args, runtime)
    : undefined;
  const decision = answer?.decisions[0];
  let note = "";
  if (decision?.type === "edit") {
    args = structuredClone(decision.editedAction.args);
    // Without it, the model would take the result for that of its own call, or make that again.
    note = `A person changed this call's arguments to ${jsonText(args)}. Do not repeat yours.\n`;
    call = await callOf(tool, args);
    if (typeof call === "string") return addNote(misfit(toolCall, call), note);
  }

  const delivery = Delivery.of(request);
  const name = callName(call, args);
  const earlier =
    (await delivery?.earlier(name)) ?? (answer ? undefined : await replayed(agent, toolCall));
  if (earlier) return earlier;

  const { isCleanFailure, approver } = agent.options;
  const answered: Partial<Call> | undefined = answer && {
    approved: decision?.type !== "reject",
    approval: answer.requestId,
    approver: answer.approver ?? approver,
  };
  const own = agent.params.signal;
  const signal =
    own && runtime.signal ? AbortSignal.any([own, runtime.signal]) : (own ?? runtime.signal);
  const guard = (await chat.calls([{ ...call, ...answered }], { isCleanFailure, signal }))[0]!;
  if (!guard.verdict.allowed) {
    annotateSpan(guard.verdict);
    const said = decision?.type === "reject" ? decision.message : undefined;
    return addNote(refusalMessage(toolCall, call, guard.verdict, said), note);
  }

  let result!: Result; // not returned to the guard, or the rules would read LangChain's wrapper
  let onHold!: (release: () => void) => void;
  const held = new Promise<() => void>((resolve) => (onHold = resolve));
  try {
    const recorded = guard.run(async () => {
      try {
        result = await handler({ ...request, tool, toolCall: { ...toolCall, args } });
        readOutput(guard, tool, result);
      } catch (error) {
        readError(guard, tool, error, { isCleanFailure, signal });
        throw error;
      } finally {
        if (declaredFailed.has(args)) guard.fail();
      }
      if (delivery && !guard.declared && !signal?.aborted) await new Promise<void>(onHold);
    });
    const release = await Promise.race([recorded, held]);
    if (release) {
      let ended = false;
      const end = (lost: boolean) => {
        if (lost && !ended) guard.unseen();
        ended = true;
        release();
        return recorded;
      };
      await delivery!.hold({ call: name, guard, result, end });
    }
  } catch (error) {
    // LangChain gives a tool's error to the model only while no middleware wraps tools. Ours must
    // not change that, nor keep an error from another that would retry it.
    if (agent.hasToolMiddleware || isGraphBubbleUp(error) || signal?.aborted) throw error;
    result = errorMessage(toolCall, String(error));
  }
  return addNote(result, guard.advice ? `${note}${guard.advice.trimStart()}\n` : note);
}

function misfit(toolCall: ToolCall, why: string): ToolMessage {
  return errorMessage(
    toolCall,
    `${toolCall.name} was not run: its arguments do not fit its schema. ${why}`,
  );
}
