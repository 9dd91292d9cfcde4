// Makes the calls that tests/polyglot asks for. The line format is described there.

import { createInterface } from "node:readline";
import { status } from "@grpc/grpc-js";
import { connect, Conversation } from "./latch.js";

const service = connect(process.argv[2]);
for await (const line of createInterface({ input: process.stdin })) {
  const [toolset, conversation, timeoutMs, name, args] = line.split("\t");
  new Conversation(service, { toolset, conversation }, Number(timeoutMs))
    .call(name, args, async () => {
      if (name === "crash") throw new Error("crashed");
      return "ran";
    })
    .catch((error) => `error ${error.code ?? status.UNKNOWN}: ${error.details ?? error.message}`)
    .then(console.log);
}
service.close();
