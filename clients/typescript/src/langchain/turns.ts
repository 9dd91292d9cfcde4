// One request to the model: whether it is made at all, and with which tools.

import type { AIMessage } from "@langchain/core/messages";
import type { ModelRequest } from "langchain";
import { type Coverage, coverageOf } from "../adapter/coverage.js";
import { insideARun } from "../adapter/nesting.js";
import { visible } from "../filter.js";
import { isObject } from "../json.js";
import type { Listing } from "../listing.js";
import { isRunnable, type LatchedAgent } from "./agent.js";
import { noteWhetherItMayAsk } from "./approvals.js";
import { checkRefusals } from "./messages.js";

type Tools = ModelRequest["tools"];

const REMEDY = "List it with no rules, or make it a tool with a function";

export async function modelTurn(
  agent: LatchedAgent,
  request: ModelRequest,
  handler: (request: ModelRequest) => AIMessage | Promise<AIMessage>,
): Promise<AIMessage> {
  checkRefusals(request.state.messages, agent.options.maxRefusals);
  const chat = agent.chat();
  const listing = await chat.query();
  const coverage = await coverageOf(chat, listing.revision);
  const tools = offered(agent, request.tools, listing, coverage);
  const toolChoice = choiceAmong(request.toolChoice, tools);
  const answer = await insideARun(() => handler({ ...request, tools, toolChoice }));
  noteWhetherItMayAsk(answer, coverage);
  return answer;
}

function offered(agent: LatchedAgent, tools: Tools, listing: Listing, coverage: Coverage): Tools {
  const shown: Tools = [];
  for (const tool of tools) {
    // A tool that a search defers is a bare definition here, and still runs in the agent.
    const own = isRunnable(tool)
      ? tool
      : "type" in tool
        ? undefined
        : agent.tools.get(String(tool.name));
    if (own) {
      if ("metadata" in own && own.metadata?.headlessTool) {
        coverage.rejectRules(own.name, true, `it is headless, so your page runs it. ${REMEDY}`);
      }
      if (agent.options.hide === false || listing.has(own.name)) shown.push(tool);
    } else if (isToolSearch(tool)) {
      shown.push(tool);
    } else {
      // Nothing could refuse its calls, so it is hidden whatever `hide` says.
      const forHost = !("type" in tool)
        ? "name" in tool
        : tool.type === "function" || tool.type === "custom";
      const has = (name: string) => {
        coverage.rejectRules(name, forHost, `the agent does not run it. ${REMEDY}`);
        return listing.has(name);
      };
      shown.push(...(visible([tool], { has }) as Tools));
    }
  }
  // Providers reject a search that has nothing to find.
  const nothingToFind = shown.length < tools.length && !shown.some(isDeferred);
  return nothingToFind ? shown.filter((tool) => !isToolSearch(tool)) : shown;
}

function isToolSearch(tool: object): boolean {
  return "type" in tool && String(tool.type).startsWith("tool_search");
}

function isDeferred(tool: object): boolean {
  return "defer_loading" in ("extras" in tool && isObject(tool.extras) ? tool.extras : tool);
}

/** Providers reject a request whose choice names a tool that it does not hold. */
function choiceAmong(choice: ModelRequest["toolChoice"], tools: Tools): ModelRequest["toolChoice"] {
  if (tools.length === 0) return undefined;
  const name = typeof choice === "object" ? choice.function?.name : undefined;
  return name && !tools.some((tool) => tool.name === name) ? undefined : choice;
}
