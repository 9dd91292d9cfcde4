// An agent loop under toollatch, with a scripted model.
//
//   npm ci && npm run build && npm start [ADDRESS]

import { randomUUID } from "node:crypto";
import { connect, Conversation, type Tool } from "./latch.js";

const manifest = `
- {name: sign_in}
- {name: pay, prerequisites: [sign_in], rerun: allowedWithDifferentParameters}
`;

// What a model might ask for, one call a turn.
const script = [
  { name: "pay", args: '{"invoice": 7}' },
  { name: "sign_in", args: "{}" },
  { name: "pay", args: '{"invoice": 7}' },
  { name: "pay", args: '{"invoice": 7}' },
];

const tools: Record<string, Tool> = {
  sign_in: async () => "signed in",
  pay: async () => "paid",
};

const service = connect(process.argv[2] ?? "127.0.0.1:50051");
try {
  const chat = new Conversation(service, { toolset: "billing", conversation: randomUUID() });
  await chat.register(manifest);
  for (const { name, args } of script) {
    console.log(`model sees: [${(await chat.available()).join(" ")}]`);
    console.log(`${name}: ${await chat.call(name, args, tools[name])}`);
  }
} finally {
  service.close();
}
