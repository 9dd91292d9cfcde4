// An agent loop under toollatch, with a scripted model.
//
//   (cd ../../clients/typescript && npm ci && npm run build)
//   npm ci && npm run build && npm start [ADDRESS]

import { randomUUID } from "node:crypto";
import { Client, Refused } from "toollatch";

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

const tools: Record<string, () => Promise<string>> = {
  sign_in: async () => "signed in",
  pay: async () => "paid",
};

const client = new Client(process.argv[2], { toolset: "billing" });
await client.register(manifest);

const chat = client.conversation(randomUUID());
for (const { name, args } of script) {
  const visible = await chat.filter(Object.keys(tools));
  console.log(`model sees: [${visible.join(" ")}]`);
  try {
    console.log(`${name}: ${await chat.call(name, args, tools[name])}`);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    console.log(`${name}: ${error.message}`);
  }
}
