// How a call ended, and what the rules read as its result.

import type { ClientTool } from "@langchain/core/tools";
import { isGraphBubbleUp } from "@langchain/langgraph";
import { readClientError, readResult } from "../adapter/mcp.js";
import { textsIn } from "../adapter/outcomes.js";
import type { Guard, GuardOptions } from "../guard.js";
import { isInterruption } from "../interruption.js";
import { isObject } from "../json.js";
import { mayBeRemote } from "./arguments.js";
import { messageIn, type Result } from "./messages.js";

export function readOutput(guard: Guard, tool: ClientTool, result: Result): void {
  const message = messageIn(result);
  if (!message) return;
  const { content, status } = message;
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const isError = status === "error";
  if (isError && !mayBeRemote(tool)) {
    guard.result = textsIn(blocks).join("\n");
    return guard.doubt({ toolError: !isInterruption(guard.result) });
  }
  const structuredContent = structuredIn(message.artifact);
  const reply = (!isError && mcpReplyIn(content)) || {
    content: blocks,
    structuredContent,
    isError,
  };
  readResult(guard, tool.name, reply);
  guard.result ??= content;
}

export function readError(
  guard: Guard,
  tool: ClientTool,
  error: unknown,
  options: GuardOptions,
): void {
  if (options.signal?.aborted || (isObject(error) && error.name === "TimeoutError")) {
    guard.doubt(); // LangChain has stopped waiting, but the function may still be at work
  } else if (isGraphBubbleUp(error)) {
    // A pause is no word from the tool, so no `failsWhen` may read it.
    if (options.isCleanFailure?.(error) !== true) guard.doubt();
  } else if (isObject(error) && error.name === "ToolException") {
    const cause = isObject(error.cause) && mayBeRemote(tool) ? error.cause : error;
    readClientError(guard, tool.name, cause, {
      isCleanFailure: () => options.isCleanFailure?.(error) === true,
    });
  }
}

/** A function that returns an MCP server's reply, which LangChain has written as JSON. */
function mcpReplyIn(content: unknown): object | undefined {
  if (typeof content !== "string" || !content.includes('"content":[')) return undefined;
  try {
    const reply: unknown = JSON.parse(content);
    const blocks: unknown = isObject(reply) && reply.content;
    const typed = Array.isArray(blocks) && blocks.every((each) => isObject(each) && "type" in each);
    return typed ? (reply as object) : undefined;
  } catch {
    return undefined;
  }
}

function structuredIn(artifact: unknown): unknown {
  const parts = Array.isArray(artifact) ? artifact.filter(isObject) : [];
  return parts.find(({ type }) => type === "mcp_structured_content")?.data;
}
