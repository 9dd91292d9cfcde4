// Makes the calls that tests/slow/polyglot asks for. The line format is described there.

import { createInterface } from "node:readline";
import { Client, Refused } from "toollatch";

const clients: Record<string, Client> = {}; // by timeout
for await (const line of createInterface({ input: process.stdin })) {
  const [toolset, conversation, timeoutMs, name, args] = line.split("\t");
  clients[timeoutMs] ??= new Client(process.argv[2], { timeoutMs: Number(timeoutMs) });
  clients[timeoutMs]
    .conversation(conversation, { toolset })
    .call(name, args, () => {
      if (name === "crash") throw new Error("crashed");
      return "ran";
    })
    .catch((error) =>
      error instanceof Refused ? error.message : `error ${error.code ?? 2}: ${error.message}`,
    )
    .then(console.log);
}
