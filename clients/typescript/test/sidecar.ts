// A real `toollatch serve` from PATH, on free ports.

import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import type { AddressInfo, Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { Client, type ClientOptions, type Conversation } from "toollatch";

export const PATIENCE_MS = 60_000; // only a hang takes this long, even on a busy machine

export class Sidecar {
  readonly folder = mkdtempSync(join(tmpdir(), "toollatch-"));
  address = "127.0.0.1:0";
  lane = "";
  process!: ChildProcess;

  /** A second start takes the same main port. */
  start(...options: string[]): Promise<this> {
    const state = join(this.folder, "state.db");
    const env = Object.entries(process.env).filter(([name]) => !name.startsWith("TOOLLATCH_"));
    const command = ["serve", "--state", state, "--listen", this.address, ...options];
    this.process = spawn("toollatch", command, { env: Object.fromEntries(env) });
    return new Promise((resolve, reject) => {
      let log = "";
      this.process.on("error", reject).on("exit", () => reject(new Error(log)));
      this.process.stderr!.on("data", (text: Buffer) => {
        log += text.toString();
        const serving = /Serving on ([^\s"]+)(?: and, fast, on ([^\s"]+))?"?.*\n/.exec(log);
        if (!serving) return;
        [this.address, this.lane] = [serving[1]!, serving[2] ?? ""];
        resolve(this);
      });
    });
  }

  async kill(): Promise<void> {
    if (this.process.kill("SIGKILL")) await once(this.process, "exit");
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.folder, { recursive: true });
  }

  /** A client of a new toolset. */
  async client(rules: string | object, options: ClientOptions = {}): Promise<Client> {
    const client = new Client(this.address, {
      toolset: randomUUID(),
      timeoutMs: PATIENCE_MS,
      ...options,
    });
    await client.register(rules);
    return client;
  }
}

export async function listening(t: TestContext, server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function history(chat: Conversation): Promise<string[]> {
  return (await chat.history()).map(
    ({ tool, outcome }) => `${tool} ${outcome?.replace("OUTCOME_", "").toLowerCase() ?? "pending"}`,
  );
}

/** How many messages were recorded, and which of the tests' names are trusted. */
export async function heard(chat: Conversation): Promise<unknown[]> {
  const names = ["ana", "bob", "eve"];
  const calls = names.map((to) => ({ tool: "send", arguments: { to } }));
  const verdicts = await chat.admitAll(calls, { dryRun: true });
  const count = (await history(chat)).filter((run) => run === "user succeeded").length;
  return [count, ...names.filter((_, at) => verdicts[at]!.allowed)];
}
