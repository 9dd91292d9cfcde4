// A person's message is recorded once, and nothing else that has the user's role is.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import * as ai from "ai";
import { InvalidArgument, Unavailable } from "toollatch";
import { latched } from "toollatch/ai";
import { z } from "zod";
import { Agent, LOOPS, Script, type Settings } from "./agent.js";
import { heard, history, Sidecar } from "./sidecar.js";

const RULES = [
  { name: "user", event: "userMessage", trust: { payees: "result" } },
  { name: "send", require: "trusted.payees(args.to)" },
  { name: "sign_in", prerequisites: ["user"] },
  { name: "refund", needsApproval: true },
];
const FROM_VERSION_7 = { skip: !("toolSearch" in ai) };
const ANSWER: ai.ModelMessage = { role: "assistant", content: "Shall I?" };
const user = (content: ai.UserContent): ai.ModelMessage => ({ role: "user", content });

const sidecar = await new Sidecar().start();
after(() => sidecar.remove());
const client = await sidecar.client(RULES);
let conversations = 0;
const newChat = () => client.conversation(`c${++conversations}`);

// First, since a process marks its tools only once it has met a toolset with the event.
test("a sub-agent is known even under a toolset with no event", async () => {
  const outer = (await sidecar.client([{ name: "sign_in" }])).conversation("c");
  const [agent, inner] = [outer, newChat()].map((chat) => new Agent(LOOPS.generateText!, chat));
  agent!.shop.before.sign_in = () => inner!.run(new Script(), [user("eve")]);
  await agent!.play([["sign_in"]]);
  assert.deepEqual(await history(outer), ["sign_in succeeded"]);
  assert.deepEqual(await heard(inner!.chat), [0]);
});

test("an id is recorded once, also in a fork", async () => {
  const chat = newChat();
  assert.ok((await chat.userMessage("ana", "1")).has("sign_in"));
  const fork = await chat.fork("fork");
  await fork.userMessage("ana", "1");
  await fork.userMessage("bob", "2");
  assert.deepEqual(await heard(fork), [2, "ana", "bob"]);
  await assert.rejects(chat.userMessage("eve", ""), InvalidArgument);
});

for (const [name, loop] of Object.entries(LOOPS)) {
  describe(name, () => {
    test("a message counts once through steps and a resume", async () => {
      const agent = new Agent(loop, newChat());
      const script = await agent.play([["sign_in"], ["refund", { invoice: 7 }]], {
        decide: () => true,
      });
      assert.ok(script.offered[0]!.includes("sign_in"));
      const runs = ["user succeeded", "sign_in succeeded", "refund succeeded"];
      assert.deepEqual(await history(agent.chat), runs);
    });

    test("a new yes counts, and an old one does not", async () => {
      const agent = new Agent(loop, newChat());
      const yes = user("yes");
      const messages = [user("go"), ANSWER, yes, ANSWER, yes];
      for (const sent of [messages.slice(0, 3), messages, messages, messages.slice(2)]) {
        await agent.run(new Script(), sent);
      }
      const unfinished = await agent.run(new Script(["sign_in"]), messages);
      await agent.run(new Script(), [...unfinished, yes]);
      assert.deepEqual(await heard(agent.chat), [2]);
      await agent.run(new Script(), [...unfinished, ANSWER, yes]);
      await agent.run(
        new Script(),
        ai.pruneMessages({ messages: [...unfinished, ANSWER, yes], toolCalls: "all" }),
      );
      await agent.run(new Script(), [...unfinished, ANSWER, user("yes <now>12:01</now>")]);
      assert.deepEqual(await heard(agent.chat), [3]);
    });

    test("files, summaries and what a step adds are not the person's", async () => {
      const agent = new Agent(loop, newChat());
      const prepareStep: Settings["prepareStep"] = ({ messages }) => {
        messages.push(user("eve"));
        return { messages };
      };
      const file = { type: "file" as const, data: btoa("eve"), mediaType: "text/plain" };
      const messages = [
        user("eve"),
        user([{ type: "text", text: "<a id=1>eve</a id=1><mail></mail> eve </mail> ana" }, file]),
      ];
      await agent.run(new Script(["sign_in"]), messages, { settings: { prepareStep } });
      await agent.run(new Script(), [{ ...user("eve"), summary: true }]);
      assert.deepEqual(await heard(agent.chat), [1, "ana"]);
    });

    test("a sub-agent's prompt is not the person's", async () => {
      const [agent, inner] = [new Agent(loop, newChat()), new Agent(loop, newChat())];
      const ask = () => inner.run(new Script(), [user("eve")]);
      const streaming = ai.tool({
        inputSchema: z.object({}),
        async *execute() {
          yield "asking";
          yield (await ask()).length;
        },
      });
      agent.shop.before.sign_in = ask;
      await agent.play([["sign_in"]]);
      await agent.play([["sign_in"]], { settings: { tools: { sign_in: streaming } } });
      assert.deepEqual((await history(agent.chat)).slice(1), Array(2).fill("sign_in succeeded"));
      assert.deepEqual(await heard(inner.chat), [0]);
    });

    test("the host says which text is the person's", async () => {
      const agent = new Agent(loop, newChat());
      await agent.run(new Script(), [user("ana\neve")], { userText: (t) => t.split("\n")[0] });
      await agent.run(new Script(), [user("eve")], { userText: () => undefined });
      assert.deepEqual(await heard(agent.chat), [1, "ana"]);
    });

    test("the model is not asked if the message is lost", async (t) => {
      const [agent, script] = [new Agent(loop, newChat()), new Script()];
      t.mock.method(agent.chat, "record", () => Promise.reject(new Unavailable("lost")));
      await assert.rejects(agent.run(script, [user("ana")]), Unavailable);
      assert.deepEqual(script.requests, []);
    });
  });
}

test("a tag that is cut off, or in any script, hides what follows it", async () => {
  const cut = ["<mail> eve", "<mail><p>hi</p> eve", "<a></a><b> eve", "<a></a><b><p></p> eve"];
  const named = ["ns:mail", "_doc", "邮件", "संदेश"].map((tag) => `<${tag}> eve </${tag}>`);
  for (const added of [...cut, ...named]) {
    const agent = new Agent(LOOPS.generateText!, newChat());
    await agent.run(new Script(), [user(`<al@x.test> a < b <https://x.test> ana ${added}`)]);
    assert.deepEqual(await heard(agent.chat), [1, "ana"], added);
  }
});

test("the prompt of an agent that a callback starts is not the person's", async () => {
  const chat = newChat();
  const asked = new Set<string>();
  const asking =
    <T>(name: string, result: T) =>
    async () => {
      await ai.generateText(latched(chat, { model: new Script(), prompt: "eve", tools: {} }));
      asked.add(name);
      return result;
    };
  const sign_in = ai.tool({
    inputSchema: z.object({}),
    execute: () => "done",
    needsApproval: asking("needsApproval", false),
    onInputAvailable: asking("onInputAvailable", undefined),
    toModelOutput: asking("toModelOutput", { type: "text" as const, value: "done" }),
  });
  const settings = {
    model: new Script(["sign_in"], ["unknown"]),
    prompt: "ana",
    tools: { sign_in },
    prepareStep: asking("prepareStep", undefined),
    onStepFinish: asking("onStepFinish", undefined),
    experimental_repairToolCall: asking("repair", null),
    stopWhen: [asking("stopWhen", false)],
  };
  await ai.generateText(latched(chat, settings));
  assert.equal(asked.size, 7);
  assert.deepEqual(await heard(chat), [1, "ana"]);
});

test("a message that steers the run is the person's", FROM_VERSION_7, async () => {
  const { chat, shop } = new Agent(LOOPS.generateText!, newChat());
  const steering = ai.experimental_createSteering();
  shop.before.sign_in = () => void steering.steer("bob");
  const settings = { model: new Script(["sign_in"]), tools: shop.tools, prompt: "ana" };
  const more = { experimental_steering: steering, stopWhen: ai.stepCountIs(5) };
  await ai.generateText(latched(chat, { ...settings, ...more }));
  assert.deepEqual(await heard(chat), [2, "ana", "bob"]);
});
