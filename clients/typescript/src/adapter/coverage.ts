import type { Conversation } from "../conversation.js";
import { InvalidArgument } from "../errors.js";
import { type DescribeResponse, Rerun, type Tool } from "../gen/toollatch/v1/latch.js";

const REVISIONS_KEPT = 256;
const byRevision = new Map<string, Coverage>();

export async function coverageOf(chat: Conversation, revision: string): Promise<Coverage> {
  const known = byRevision.get(revision);
  if (known) return known;
  const rules = await chat.service.describe({ toolset: chat.toolset });
  const coverage = new Coverage(rules);
  if (byRevision.size >= REVISIONS_KEPT) byRevision.clear();
  byRevision.set(rules.revision, coverage);
  return coverage;
}

/** Which tools a toolset's rules bear on, to know before any call is made. It judges nothing. */
export class Coverage {
  readonly #tools: Map<string, Tool>;
  readonly #groups: Tool[];
  /** A run that is never recorded would fail to block or undo, which is a wrong yes. */
  readonly #obstacles: Set<string>;

  constructor({ tools }: DescribeResponse) {
    this.#tools = new Map(tools.map((tool) => [tool.name, { ...tool, data: "" }]));
    this.#groups = tools.filter((tool) => tool.covers.length > 0);
    this.#obstacles = new Set(
      tools.flatMap((tool) => [
        ...[...tool.blockedBy, ...tool.undoneBy].map((other) => other.tool),
        ...tool.requiredAfter,
      ]),
    );
  }

  /** `catchAll` says whether a group of all calls counts. */
  hasRules(name: string, catchAll: boolean): boolean {
    const own = this.#tools.get(name);
    return (
      (own !== undefined && Object.values({ ...own, name: "" }).some(isSet)) ||
      this.#obstacles.has(name) ||
      this.#groupsOf(name).some((group) => catchAll || !group.covers.includes("*"))
    );
  }

  /** For a tool whose calls the adapter never sees. `why` ends by saying what to do. */
  rejectRules(name: string, catchAll: boolean, why: string): void {
    if (this.hasRules(name, catchAll)) {
      throw new InvalidArgument(`toollatch cannot judge calls of '${name}': ${why}`);
    }
  }

  mayNeedApproval(name: string): boolean {
    const entries = [this.#tools.get(name), ...this.#groupsOf(name)];
    return entries.some((entry) => entry?.needsApproval || entry?.needsApprovalWhen);
  }

  #groupsOf(name: string): Tool[] {
    return this.#groups.filter((group) => group.covers.some((pattern) => matches(pattern, name)));
  }
}

function isSet(field: unknown): boolean {
  if (Array.isArray(field)) return field.length > 0;
  return Boolean(field) && field !== Rerun.UNSPECIFIED && field !== Rerun.ALLOWED;
}

function matches(pattern: string, name: string): boolean {
  const literals = pattern.split("*").map((text) => text.replace(/\W/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "s").test(name);
}
