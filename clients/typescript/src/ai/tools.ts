// Puts a guard around a tool's `execute`, which every path to the tool goes through.

import { types } from "node:util";
import { readResult } from "../adapter/mcp.js";
import { marked } from "../adapter/nesting.js";
import { messageOf } from "../errors.js";
import type { Guard } from "../guard.js";
import { isObject } from "../json.js";
import { isFromMcpClient, readError, sendingOnce } from "./mcp.js";
import type { Run } from "./run.js";
import type { Execution, Tool } from "./types.js";

const HOOKS = ["onInputStart", "onInputDelta", "onInputAvailable", "toModelOutput"] as const;
const guards = new WeakMap<object, Guard>();

/**
 * Declares that this call had no effect, whatever the tool then returns or throws. It takes the
 * second argument of the tool's `execute`. Where no adapter is running the tool, it does nothing.
 */
export function declareFailed(execution: { toolCallId: string }): void {
  guards.get(execution)?.fail();
}

/** A tool's error, which is its `cause`, with word for the model that it may repeat the call. */
export class SafeToRepeat extends Error {
  override readonly name = "SafeToRepeat";

  override toString(): string {
    return this.message;
  }
}

export function isToolSearch(tool: Tool): boolean {
  return Symbol.for("vercel.ai.toolSearch") in tool;
}

/** Whether each call of the tool passes through this process's `execute`. */
export function isJudged(tool: Tool): boolean {
  const runsHere = tool.execute ?? tool.experimental_toolCaller?.bind;
  return runsHere !== undefined && !tool.isProviderExecuted && !isToolSearch(tool);
}

export function guarded(run: Run, name: string, tool: Tool): Tool {
  const hooks: Tool = {};
  for (const hook of HOOKS) if (tool[hook]) hooks[hook] = marked(tool[hook]);
  if (!isJudged(tool)) return Object.keys(hooks).length ? changed(tool, hooks) : tool;
  const [own, caller] = [marked(tool.needsApproval), tool.experimental_toolCaller];
  const bind = caller?.bind?.bind(caller);
  return changed(tool, {
    ...hooks,
    execute: tool.execute && executor(run, name, tool),
    needsApproval: async (input, execution) =>
      (typeof own === "function" ? await own.call(tool, input, execution) : own) ||
      run.needsApproval(name, input, execution),
    // The SDK replaces a tool that calls other tools, as in code mode, with what `bind` gives.
    ...(bind && {
      experimental_toolCaller: { ...caller, bind: (tools) => guarded(run, name, bind(tools)) },
    }),
  });
}

/** A spread would lose what the SDK keeps in properties that are not enumerable. */
function changed(tool: Tool, changes: Tool): Tool {
  return Object.create(Object.getPrototypeOf(tool) as object | null, {
    ...Object.getOwnPropertyDescriptors(tool),
    ...Object.getOwnPropertyDescriptors(changes),
  }) as Tool;
}

function executor(run: Run, name: string, tool: Tool): Tool["execute"] {
  function execute(guard: Guard, input: unknown, execution: Execution): unknown {
    const own = { ...execution }; // a caller may give several calls the same object
    if (isFromMcpClient(tool)) own.abortSignal = sendingOnce(execution.abortSignal);
    guards.set(own, guard);
    return tool.execute!(input, own);
  }

  // The SDK must know whether a tool streams before the call is admitted.
  if (types.isGeneratorFunction(tool.execute) && types.isAsyncFunction(tool.execute)) {
    return async function* (input, execution) {
      const guard = await run.admit(name, input, execution);
      try {
        yield* guard.stream(() => execute(guard, input, execution) as AsyncIterable<unknown>);
      } catch (error) {
        throw advised(error, guard, execution);
      }
    };
  }
  return async (input, execution) => {
    const guard = await run.admit(name, input, execution);
    return guard
      .run(async () => {
        try {
          const output = await finalValue(execute(guard, input, execution));
          readResult(guard, name, output);
          return output;
        } catch (error) {
          if (isFromMcpClient(tool)) readError(guard, name, error, run);
          throw error;
        }
      })
      .catch((error: unknown) => {
        throw advised(error, guard, execution);
      });
  };
}

function advised(error: unknown, guard: Guard, { abortSignal }: Execution): unknown {
  // Advice that comes from a tool which this one called says nothing of this one.
  const cause = error instanceof SafeToRepeat ? error.cause : error;
  if (!guard.advice || abortSignal?.aborted) return cause;
  return new SafeToRepeat(messageOf(cause) + guard.advice, { cause });
}

async function finalValue(output: unknown): Promise<unknown> {
  if (!isObject(output) || !(Symbol.asyncIterator in output)) return output;
  let last: unknown;
  for await (const value of output as AsyncIterable<unknown>) last = value;
  return last;
}
