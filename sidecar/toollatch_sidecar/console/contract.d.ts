// The messages that the console reads, in their JSON form. proto/toollatch/v1 explains each field.

type Outcome = `OUTCOME_${"UNSPECIFIED" | "SUCCEEDED" | "FAILED" | "UNKNOWN"}`;
type Shown = { name: string; value: string };
type Signed = { by: string; note: string };
type Paged = { nextPageToken: string; damaged?: Damage[] };
type Damage = { id: string; message: string };

type Excess = { count: string; used: string; amount: string; max: string };
type Broken = { tool: string; reason: string; rule: string; message: string; cause: string };
type Refusal = Broken & {
  shown: Shown[];
  approval: string;
  approver: string;
  unrecorded: number;
  excess?: Excess;
};
type Verdict = Broken & { allowed: boolean; tools: string[]; duplicateOf: string };

type Run = {
  id: string;
  tool: string;
  outcome: Outcome;
  ended?: string;
  revision: string;
  approved: boolean;
  approval: string;
  approver: string;
  shown: Shown[];
  groups: string[];
  admitted: boolean;
  copied: boolean;
  reset: boolean;
  resetGroups: string[];
  needsReport: string[];
  doubtful: boolean;
  unknownGroups: string[];
  key: string;
  tries: number;
  trace: string;
  conflict?: string;
  violation?: Refusal;
  resolution?: Signed & { time: string; settled: boolean };
};

type Freed = Signed & { limit: string; amount: string; adjusted: boolean };

type Entry = {
  conversation: string;
  time: string;
  run?: Run;
  refusal?: Refusal;
  reset?: Signed & { tools: string[] };
  free?: Freed;
  decision?: Signed & { tool: string; approved: boolean; shown: Shown[] };
  fork?: { parent: string };
  delete?: object;
};

// The console adds the toolset in which it found the entry.
type Found = Entry & { toolset: string };

type CountKey = { limit: string; per?: string[]; id?: string; conversation?: string | undefined };

type CountUse = {
  limit: string;
  id: string;
  used: string;
  max: string;
  knownMax: string;
  example?: Entry;
  lastFree?: Entry;
  damage: string;
};

type NamedLimit = { name: string; words: string; limit: { per: string[]; scope: string } };

type Tool = {
  name: string;
  rules: string[];
  event: boolean;
  group: boolean;
  groups: string[];
  parameters: string[];
};

type Relation = { source: string; target: string; key: string; words: string };

type Rules = {
  tools: Tool[];
  relations: Relation[];
  limits: NamedLimit[];
  mode: string;
  readsContext: boolean;
  shared: string[];
  summary: string;
};

type RuleTally = {
  rule: string;
  reason: string;
  refusals: number;
  violations: number;
  message: string;
};

type Summary = {
  conversations: number;
  complete: boolean;
  runs: number;
  refusals: number;
  violations: number;
  rules: RuleTally[];
  budgets: CountUse[];
};

type ConversationSummary = {
  id: string;
  changed: string;
  runs: number;
  doubtful: number;
  refusals: number;
  deleted: boolean;
  damage: string;
};

type Approval = {
  id: string;
  conversation: string;
  tool: string;
  rule: string;
  arguments: Shown[];
  shown: Shown[];
  made: string;
  lapses: string;
};

type Pause = Signed & { name: string; time: string };

type Replies = {
  "LatchService/Admit": { verdicts: [Verdict] };
  "LatchService/Describe": { paused: Pause[] };
  "LatchService/Query": { available: string[]; hidden: Verdict[]; unfinished: string[] };
  "LatchService/Reset": object;
  "OperatorService/Decide": object;
  "OperatorService/Explain": Rules;
  "OperatorService/Free": { freed: CountUse };
  "OperatorService/ListApprovals": Paged & { approvals: Approval[] };
  "OperatorService/ListConversations": Paged & { conversations: ConversationSummary[] };
  "OperatorService/ListToolsets": { toolsets: string[] };
  "OperatorService/Pause": object;
  "OperatorService/Resume": object;
  "OperatorService/Search": Paged & { entries: Entry[] };
  "OperatorService/Settle": { warnings: string[] };
  "OperatorService/Summarize": Summary;
  "OperatorService/Usage": Paged & { counts: CountUse[] };
};

type PagedMethod = { [M in keyof Replies]: Replies[M] extends Paged ? M : never }[keyof Replies];
