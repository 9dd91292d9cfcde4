// The parts of the SDK's options that the adapter reads, in a form that fits versions 6 and 7.

import type { FlexibleSchema, LanguageModel, ModelMessage, ToolChoice, ToolSet } from "ai";

export interface Execution {
  toolCallId: string;
  messages: ModelMessage[];
  abortSignal?: AbortSignal;
}

export interface Tool {
  type?: string;
  inputSchema?: FlexibleSchema;
  isProviderExecuted?: boolean;
  metadata?: { clientName?: unknown };
  execute?: (input: unknown, execution: Execution) => unknown;
  needsApproval?: boolean | ((input: unknown, execution: Execution) => boolean | Promise<boolean>);
  onInputStart?: unknown;
  onInputDelta?: unknown;
  onInputAvailable?: unknown;
  toModelOutput?: unknown;
  experimental_toolCaller?: { bind?: (tools: unknown) => Tool };
}

export interface Step {
  model?: LanguageModel;
  toolChoice?: ToolChoice<ToolSet>;
  activeTools?: readonly string[];
}

export interface StepStart {
  model: LanguageModel;
  stepNumber: number;
  messages: ModelMessage[];
  experimental_steeringMessages?: ModelMessage[];
}

export type PrepareStep = (step: StepStart) => Step | undefined | Promise<Step | undefined>;

export interface WrittenCall {
  toolCallId: string;
  toolName: string;
  input: string;
}

export type Repair = (failure: { toolCall: WrittenCall }) => Promise<WrittenCall | null>;

export type ApprovalStatus = string | { type: string } | undefined;

export type ToolApproval =
  | ((asked: {
      toolCall: { toolCallId: string; toolName: string; input: unknown };
      messages: ModelMessage[];
    }) => ApprovalStatus | Promise<ApprovalStatus>)
  | Record<
      string,
      | ApprovalStatus
      | ((input: unknown, execution: Execution) => ApprovalStatus | Promise<ApprovalStatus>)
    >;

export interface Settings extends Step {
  tools?: Record<string, Tool>;
  prepareStep?: PrepareStep;
  toolApproval?: ToolApproval;
  repairToolCall?: Repair;
  experimental_activeTools?: readonly string[];
  experimental_prepareStep?: PrepareStep;
  experimental_repairToolCall?: Repair;
  experimental_toolApprovalSecret?: string | Uint8Array;
}
