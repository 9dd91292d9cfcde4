// Hides tools from the model. They stay known to the SDK, so a call of a hidden one reaches its
// guard, and the model is told why it was refused.

import { gateway, type LanguageModel, type LanguageModelMiddleware, wrapLanguageModel } from "ai";
import type { Coverage } from "../adapter/coverage.js";
import { insideARun } from "../adapter/nesting.js";
import type { WrittenCalls } from "./arguments.js";
import type { Run } from "./run.js";
import { isJudged, isToolSearch } from "./tools.js";
import type { PrepareStep, Settings, Step, Tool } from "./types.js";

export function preparedStep(run: Run, given: Settings): PrepareStep {
  const tools = Object.entries(given.tools ?? {});
  const unjudged = tools.filter(([, tool]) => !isJudged(tool));
  return async (step) => {
    const sent = { ...step, messages: [...step.messages] }; // the host's own hook may add to them
    const own = await (given.prepareStep ?? given.experimental_prepareStep)?.(step);
    const [listing, coverage] = await run.beginStep(sent);
    for (const [name, tool] of unjudged) rejectRules(coverage, name, tool);

    // Nothing could refuse a call of a tool that is not judged, so the SDK must not know of it.
    const wanted = own?.activeTools ?? given.activeTools ?? given.experimental_activeTools;
    const active = tools
      .filter(([name]) => wanted?.includes(name) ?? true)
      .filter(([name, tool]) => isJudged(tool) || isToolSearch(tool) || listing.has(name));
    const shown = new Set(
      active
        .filter(
          ([name, tool]) => run.options.hide === false || isToolSearch(tool) || listing.has(name),
        )
        .map(([name]) => name),
    );
    const hidden = new Set(active.map(([name]) => name).filter((name) => !shown.has(name)));
    return {
      ...own,
      activeTools: active.length < tools.length ? active.map(([name]) => name) : wanted,
      toolChoice: choiceAmong(own?.toolChoice ?? given.toolChoice, shown),
      model: wrapLanguageModel({
        model: resolved(own?.model ?? step.model),
        middleware: middleware(hidden, run.written),
      }),
    };
  };
}

function rejectRules(coverage: Coverage, name: string, tool: Tool): void {
  const forHost =
    tool.type === "provider" ? tool.isProviderExecuted === false : !isToolSearch(tool);
  const why = forHost ? "it has no execute" : "the provider or the SDK runs it";
  coverage.rejectRules(
    name,
    forHost,
    `${why}. List it with no rules, or make it a tool with an execute`,
  );
}

/** Providers reject a request whose choice names a tool that it does not hold. */
function choiceAmong(choice: Step["toolChoice"], shown: Set<string>): Step["toolChoice"] {
  if (typeof choice === "object") return shown.has(choice.toolName) ? choice : "auto";
  return choice === "required" && shown.size === 0 ? "auto" : choice;
}

function resolved(model: LanguageModel) {
  if (typeof model !== "string") return model;
  return (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model);
}

function middleware(hidden: Set<string>, written: WrittenCalls): LanguageModelMiddleware {
  return {
    transformParams({ params }) {
      const tools = params.tools?.filter((tool) => !hidden.has(tool.name));
      const none = { tools: undefined, toolChoice: undefined }; // some reject an empty list
      return Promise.resolve({ ...params, ...(tools?.length ? { tools } : none) });
    },
    async wrapGenerate({ doGenerate }) {
      const answer = await insideARun(doGenerate);
      for (const part of answer.content) if (part.type === "tool-call") written.add(part);
      return answer;
    },
    async wrapStream({ doStream }) {
      const answer = await insideARun(doStream);
      const stream: typeof answer.stream = answer.stream.pipeThrough(
        new TransformStream({
          transform(part, controller) {
            if (part.type === "tool-call") written.add(part);
            controller.enqueue(part);
          },
        }),
      );
      return { ...answer, stream };
    },
  };
}
