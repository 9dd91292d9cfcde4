import assert from "node:assert/strict";
import { once } from "node:events";
import { Readable } from "node:stream";
import { after, test } from "node:test";
import { FailedPrecondition, InvalidArgument, NotFound, Outcome, Reason, Refused } from "toollatch";
import { history, Sidecar } from "./sidecar.js";

const ONCE = { rerun: "allowedWithDifferentParameters" };
const RULES = [
  { name: "sign_in" },
  { name: "pay", ...ONCE },
  { name: "refund", prerequisites: ["sign_in"], rerun: "disabled" },
];

const sidecar = await new Sidecar().start();
after(() => sidecar.remove());

async function conversation(rules: string | object = RULES) {
  return (await sidecar.client(rules)).conversation("c");
}

function fail(message: string): never {
  throw new Error(message);
}

test("a guard runs the tool only after a yes", async () => {
  const chat = await conversation();
  await assert.rejects(
    chat.call("refund", {}, () => fail("it ran")),
    (error) => error instanceof Refused && error.verdict.reason === Reason.PREREQUISITES_MISSING,
  );
  assert.equal(await chat.call("sign_in", undefined, () => "signed in"), "signed in");
  assert.deepEqual((await chat.query()).available, ["sign_in", "pay", "refund"]);
  assert.deepEqual(await history(chat), ["sign_in succeeded"]);
});

test("each way that a tool ends has its outcome", async () => {
  const chat = await conversation([{ name: "t" }]);
  const thrown = (options = {}) =>
    assert.rejects(
      chat.call("t", {}, () => fail("boom"), options),
      /boom/,
    );
  await thrown();
  await thrown({ isCleanFailure: () => true });
  await thrown({ isCleanFailure: () => Promise.resolve(false) });
  await chat.call("t", {}, (guard) => guard.fail());
  await chat.call("t", {}, (guard) => guard.doubt());
  assert.deepEqual(await history(chat), [
    "t unknown",
    "t failed",
    "t unknown",
    "t failed",
    "t unknown",
  ]);
});

test("failsWhen reads a result, and an error's text", async () => {
  const chat = await conversation([{ name: "t", failsWhen: "result == 'declined'" }]);
  await chat.call("t", {}, () => "declined");
  await chat.call("t", {}, () => "paid");
  await assert.rejects(chat.call("t", {}, () => fail("declined")));
  await assert.rejects(chat.call("t", {}, () => fail("timed out")));
  assert.deepEqual(await history(chat), ["t failed", "t succeeded", "t failed", "t unknown"]);
});

test("failsWhen never judges a timeout, a broken connection or a bug", async () => {
  const chat = await conversation([{ name: "t", failsWhen: "result != 'paid'" }]);
  const reset = Object.assign(new Error("socket hang up"), { code: "ECONNRESET" });
  const errors = [
    new DOMException("late", "TimeoutError"),
    new Error("no", { cause: reset }),
    new AggregateError([new Error("no"), reset]),
    Array.from({ length: 20 }).reduce<Error>((cause) => new Error("no", { cause }), reset),
    new Error("Connection closed"),
    new Error("MCP error -32001: Request timed out"),
    new Error("4 DEADLINE_EXCEEDED: after 5s"),
    Object.assign(new Error("Command failed: pay"), { signal: "SIGTERM" }),
    new SyntaxError("Unexpected end of JSON input"),
    new TypeError("Cannot read properties of undefined"),
  ];
  for (const error of errors) {
    await assert.rejects(chat.call("t", {}, () => Promise.reject(error)));
  }
  await assert.rejects(chat.call("t", {}, (guard) => (guard.doubt(), fail("no"))));
  assert.deepEqual(await history(chat), Array(errors.length + 1).fill("t unknown"));
});

test("an error of a stream's reader says nothing of the tool", async () => {
  const chat = await conversation([{ name: "t", failsWhen: "result != 'paid'" }]);
  const [guard] = await chat.calls([{ tool: "t" }], { isCleanFailure: () => true });
  const stream = guard!.stream(() => Readable.from(["paying", "paid"]));
  await stream.next();
  await assert.rejects(stream.throw(new Error("the page has gone")), /page/);
  assert.deepEqual(await history(chat), ["t unknown"]);
});

test("a generator that has not started is no success", async () => {
  const chat = await conversation();
  const signIn = async function* () {
    yield await Promise.reject(new Error("wrong password"));
  };
  await assert.rejects(chat.call("sign_in", {}, signIn), /stream/);
  assert.ok(!(await chat.query()).has("refund"));
});

test("an onWarning that throws does not cost a tool its result", async () => {
  const rules = [{ name: "t", keep: { total: "result.total" } }];
  const chat = (await sidecar.client(rules, { onWarning: fail })).conversation("c");
  const warned = once(process, "warning");
  assert.equal(await chat.call("t", {}, () => "paid"), "paid");
  assert.match(String(await warned), /of 't' in 'c'/);
});

test("a result that cannot be sent costs neither the outcome nor the caller", async () => {
  const warnings: string[] = [];
  const rules = [{ name: "t", keep: { total: "result.total" } }];
  const chat = (
    await sidecar.client(rules, { onWarning: (text) => warnings.push(text) })
  ).conversation("c");
  const circle: Record<string, unknown> = {};
  circle.total = circle;
  for (const result of [circle, "x".repeat(17 << 20)]) {
    assert.ok((await chat.call("t", {}, () => result)) === result);
  }
  assert.deepEqual(await history(chat), ["t succeeded", "t succeeded"]);
  assert.equal(warnings.length, 2);
});

test("rules read the context, the arguments and kept results", async () => {
  const client = await sidecar.client(`
    - {name: look, keep: {total: {key: args.id, value: result.total}}}
    - {name: refund, require: [context.staff, "args.amount <= kept.total(args.id)"]}`);
  const chat = client.conversation("c", { context: { staff: true } });
  await chat.call("look", { id: 7 }, () => ({ total: 24 }));
  const verdicts = await Promise.all([
    chat.admit("refund", { id: 7, amount: 25 }),
    chat.admit("refund", { id: 7, amount: 24 }, { context: { staff: false } }),
    chat.admit("refund", { id: 7, amount: 24 }),
  ]);
  assert.deepEqual(
    verdicts.map((verdict) => verdict.rule),
    ["refund.require[1]", "refund.require[0]", ""],
  );
});

test("a named decision is used once", async () => {
  const chat = await conversation([{ name: "t", needsApproval: true }]);
  const reasons = [];
  for (const [approval, approved] of [
    ["a", true],
    ["a", true],
    ["b", false],
    ["b", true],
  ] as const) {
    reasons.push((await chat.admit("t", {}, { approval, approved })).reason);
  }
  const { UNSPECIFIED, APPROVAL_NEEDED, APPROVAL_DENIED } = Reason;
  assert.deepEqual(reasons, [UNSPECIFIED, APPROVAL_NEEDED, APPROVAL_DENIED, APPROVAL_DENIED]);
});

test("only true is an approval", async () => {
  const chat = await conversation([{ name: "t", needsApproval: true }]);
  assert.ok(!(await chat.admit("t", {}, { approved: Promise.resolve(false) as never })).allowed);
  assert.ok((await chat.admit("t", {}, { approved: true })).allowed);
});

test("values that differ are different calls, and long integers stay exact", async () => {
  const chat = await conversation();
  const calls = [
    ['{"id": 9007199254740993}', true],
    ['{"id": 9007199254740992}', true],
    [{ id: 9007199254740993n }, false],
    [{ id: new Set([1, 2]) }, true],
    [{ id: new Set([2, 1]) }, false],
    [{ id: new Map([["a", 1]]) }, true],
    [{ id: new Map([["a", 2]]) }, true],
    [{ id: new Date(0), unset: undefined }, true],
    ['{"id": "1970-01-01T00:00:00.000Z"}', false],
  ] as const;
  for (const [args, allowed] of calls)
    assert.equal((await chat.admit("pay", args)).allowed, allowed);
  for (const id of [NaN, () => 1, Promise.resolve(1)]) {
    await assert.rejects(chat.admit("pay", { id }), InvalidArgument);
  }
  assert.equal((await chat.admit("pay", "[")).reason, Reason.BAD_ARGUMENTS);
});

test("one turn's guards are each good once", async () => {
  const chat = await conversation();
  const pay = (id: number) => ({ tool: "pay", arguments: { id } });
  const guards = await chat.calls([pay(1), pay(1), pay(2)]);
  assert.deepEqual(
    guards.map((guard) => guard.verdict.allowed),
    [true, false, true],
  );
  await guards[0]!.run(() => "paid");
  for (const guard of guards) await guard.release();
  for (const guard of guards)
    await assert.rejects(
      guard.run(() => "again"),
      /one run|same arg/,
    );
  assert.deepEqual(await history(chat), ["pay succeeded", "pay failed"]);
});

test("a call that is aborted while it is admitted gives its run back", async () => {
  const chat = await conversation();
  const controller = new AbortController();
  const called = chat.call("pay", {}, () => fail("it ran"), { signal: controller.signal });
  controller.abort();
  await assert.rejects(called, { name: "AbortError" });
  assert.deepEqual(await history(chat), ["pay failed"]);
});

test("concurrent calls pay each invoice once, and one's error is its own", async () => {
  const client = await sidecar.client(RULES);
  const chat = client.conversation("c");
  const [lost, malformed, huge, ...paid] = await Promise.allSettled([
    client.conversation("c", { toolset: "café 100%41 道具" }).query(),
    client.conversation("\ud800").query(),
    chat.admit("pay", " ".repeat(17 << 20)),
    ...Array.from({ length: 1200 }, (_, n) => chat.call("pay", { id: n % 10 }, () => "paid")),
  ]);
  assert.ok(lost.status === "rejected" && lost.reason instanceof NotFound);
  assert.match(lost.reason.message, /café 100%41 道具/);
  for (const each of [malformed, huge])
    assert.ok(each.status === "rejected" && each.reason instanceof InvalidArgument);
  assert.equal(
    paid.filter((each) => each.status === "rejected" && each.reason instanceof Refused).length,
    1190,
  );
  assert.deepEqual(await history(chat), Array(10).fill("pay succeeded"));
});

test("replies that are too long together come one at a time", async () => {
  const chat = await conversation([{ name: "pay", ...ONCE, keepResult: true }]);
  const receipt = "é".repeat(400_000);
  await chat.call("pay", {}, () => receipt);
  const verdicts = await Promise.all(Array.from({ length: 8 }, () => chat.admit("pay")));
  assert.ok(verdicts.every((verdict) => verdict.result === receipt));
});

test("record, fork, reset and delete", async () => {
  const chat = await conversation();
  const { run, violation } = await chat.record({ tool: "refund" });
  assert.equal(violation?.rule, "refund.prerequisites");
  await assert.rejects(chat.record(run, Outcome.FAILED), FailedPrecondition);
  const copy = await chat.fork("d");
  await chat.reset(["refund"], { by: "ana" });
  await chat.record({ tool: "sign_in" });
  assert.ok((await chat.query()).has("refund"));
  assert.deepEqual(await history(copy), ["refund succeeded"]);
  await copy.resetAll();
  assert.ok((await copy.history())[0]?.reset);
  await copy.delete();
  assert.deepEqual(await history(copy), []);
});

test("history reads every page", async () => {
  const chat = await conversation();
  await Promise.all(Array.from({ length: 1001 }, () => chat.record({ tool: "sign_in" })));
  assert.equal((await chat.history()).length, 1001);
});

test("filter keeps each provider's shape", async () => {
  const chat = await conversation();
  const shapes: ((names: string[]) => object)[] = [
    (names) => names,
    (names) => names.map((name) => ({ name, input_schema: {} })),
    (names) => names.map((name) => ({ type: "function", function: { name } })),
    (names) => names.map((type) => ({ type })),
    (names) => [{ type: "namespace", name: "shop", tools: names.map((name) => ({ name })) }],
    (names) => [{ functionDeclarations: names.map((name) => ({ name })) }],
    (names) => [...names.map((name) => ({ toolSpec: { name } })), { cachePoint: {} }],
    (names) => Object.fromEntries(names.map((name) => [name, {}])),
  ];
  for (const shape of shapes) {
    assert.deepEqual(await chat.filter(shape(["refund", "pay", "other"])), shape(["pay"]));
  }
  assert.deepEqual(await chat.filter([{ googleSearch: {} }]), []);
  for (const wrong of [{ name: "pay" }, { tools: [] }, new Map(), [7], [{ description: "?" }]]) {
    await assert.rejects(chat.filter(wrong), InvalidArgument);
  }
  const open = await conversation({ tools: RULES, unlisted: "allow" });
  assert.deepEqual(await open.filter(["refund", "pay", "other"]), ["pay", "other"]);
});
