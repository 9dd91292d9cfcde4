import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import * as http2 from "node:http2";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { after, test, type TestContext } from "node:test";
import { Client, InvalidArgument, Unauthenticated, Unavailable } from "toollatch";
import * as pb from "../src/gen/toollatch/v1/latch.js";
import { framed } from "../src/transport/wire.js";
import { history, listening, PATIENCE_MS, Sidecar } from "./sidecar.js";

const RULES = [{ name: "pay", rerun: "disabled" }];
const shared = await new Sidecar().start();
after(() => shared.remove());

function ownSidecar(t: TestContext): Sidecar {
  const sidecar = new Sidecar();
  t.after(() => sidecar.remove());
  return sidecar;
}

/** Forwards to a sidecar, but hangs up at the next `losses` replies that name `pay`. */
async function proxy(t: TestContext, target: string) {
  const state = { address: "", losses: 0, sent: "" };
  const server = createServer((near) => {
    const far = connect(Number(target.split(":")[1]), "127.0.0.1");
    near.on("data", (bytes) => (state.sent += bytes.toString())).pipe(far);
    far.on("data", (bytes) => {
      if (bytes.includes("pay") && state.losses-- > 0) near.destroy();
      else near.write(bytes);
    });
    for (const socket of [near, far]) {
      socket
        .unref()
        .on("error", () => {})
        .on("close", () => [near, far].forEach((each) => each.destroy()));
    }
  });
  state.address = await listening(t, server);
  return state;
}

/** Returns once it has stopped. The signal alone leaves its threads time to answer a request. */
function freeze({ process }: Sidecar): void {
  process.kill("SIGSTOP");
  const state = () => execFileSync("ps", ["-o", "stat=", "-p", String(process.pid)]);
  for (const end = Date.now() + PATIENCE_MS; !state().includes("T");) assert.ok(Date.now() < end);
}

test("a client at the main address moves to the fast lane", async (t) => {
  const main = await proxy(t, shared.address);
  const client = new Client(main.address, { timeoutMs: PATIENCE_MS });
  await client.register(RULES);
  assert.ok((await client.conversation("on the lane").admit("pay")).allowed);
  assert.ok(main.sent && !main.sent.includes("on the lane"));
  assert.ok(await client.health());
});

test("an error's text arrives whole on the lane, whatever its characters", async () => {
  const client = new Client(shared.address, { timeoutMs: PATIENCE_MS });
  for (let code = 32; code < 127; code++) {
    // Among common letters, even the rarest character is sent in Huffman's code.
    const toolset = `${"e".repeat(200)}${String.fromCharCode(code)}道具`;
    const [alone, batched] = await Promise.allSettled([
      client.describe(toolset),
      client.conversation("c", { toolset }).query(),
    ]);
    assert.ok(alone.status === "rejected" && batched.status === "rejected");
    assert.equal(String(alone.reason), String(batched.reason));
  }
});

test("more calls, and larger ones, than the lane takes at once", async () => {
  const client = await shared.client([{ name: "pay", rerun: "allowedWithDifferentParameters" }]);
  const chat = client.conversation("c");
  const histories = await Promise.all(Array.from({ length: 3000 }, () => chat.history()));
  assert.ok(histories.every((runs) => runs.length === 0));
  const memo = "x".repeat(7 << 20);
  const verdicts = await Promise.all(
    [1, 2, 3, 1].map((id) => chat.admit("pay", `{"memo": "${memo}", "id": ${id}}`)),
  );
  assert.equal(verdicts.filter((verdict) => verdict.allowed).length, 3);
});

test("a lane that stops answering, or shuts down, is found again", async (t) => {
  const sidecar = await ownSidecar(t).start();
  const { toolset } = await sidecar.client(RULES);
  const chat = new Client(sidecar.address, { toolset, timeoutMs: 1000 }).conversation("c");
  const answers = async () => {
    for (const end = Date.now() + PATIENCE_MS; !(await chat.query().catch(() => false));)
      assert.ok(Date.now() < end);
  };
  await answers();
  freeze(sidecar);
  await assert.rejects(chat.query(), /deadline/);
  sidecar.process.kill("SIGCONT");
  await answers();
  sidecar.process.kill("SIGTERM");
  await once(sidecar.process, "exit");
  await sidecar.start("--fast-listen", "127.0.0.1:0");
  await answers();
});

test("a lane that cannot prove itself gets no token and no request", async (t) => {
  const seen: string[] = [];
  const serve = (name: string, reply: () => Buffer) =>
    listening(
      t,
      http2
        .createServer()
        .on("stream", (stream: http2.ServerHttp2Stream, headers: http2.IncomingHttpHeaders) => {
          seen.push(`${name} ${headers[":path"]!.split("/")[2]} ${headers.authorization}`);
          stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
          stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" }));
          stream.resume().end(reply());
        }),
    );
  const lane = await serve("lane", () => framed(pb.ProveResponse, { proof: Buffer.alloc(32, 2) }));
  const located = { addresses: [lane], challenge: Buffer.alloc(16), proof: Buffer.alloc(32, 1) };
  const main = await serve("main", () => framed(pb.LocateResponse, located));
  const client = new Client(main, { token: "secret", timeoutMs: PATIENCE_MS });
  await client.conversation("c").delete();
  await assert.rejects(client.conversation("c").admit("pay"), { name: "Internal" });
  client.close();
  assert.deepEqual(seen, [
    "main Locate Bearer secret",
    "lane Prove undefined",
    "main Delete Bearer secret",
    "main Batch Bearer secret",
  ]);
});

test("a reply that is lost makes no second run", async (t) => {
  const sidecar = await ownSidecar(t).start("--fast-listen", "off");
  const lossy = await proxy(t, sidecar.address);
  const client = new Client(lossy.address, { timeoutMs: PATIENCE_MS });
  await client.register(RULES);
  lossy.losses = 2;
  const chat = client.conversation("c");
  assert.ok(await chat.call("pay", {}, (guard) => guard.verdict.replayed));
  assert.deepEqual(await history(chat), ["pay succeeded"]);
});

test("no answer is a no, a lost outcome is a warning, and a restart forgets nothing", async (t) => {
  const sidecar = await ownSidecar(t).start();
  const client = await sidecar.client(RULES);
  const warnings: string[] = [];
  const options = { toolset: client.toolset, onWarning: (text: string) => warnings.push(text) };
  const closing = new Client(sidecar.address, { ...options, timeoutMs: PATIENCE_MS });
  assert.equal(
    await closing.conversation("c").call("pay", {}, () => (closing.close(), "paid")),
    "paid",
  );
  assert.match(warnings.join(), /could not be recorded/);

  const hasty = new Client(sidecar.address, { ...options, timeoutMs: 100 });
  const call = () => hasty.conversation("d").call("pay", {}, () => assert.fail("it ran"));
  freeze(sidecar);
  await assert.rejects(call(), Unavailable);
  await sidecar.kill();
  await assert.rejects(call(), { name: "Unavailable", message: new RegExp(sidecar.address) });
  assert.ok(!(await hasty.health()));

  const [verdict] = await Promise.all([
    client.conversation("c").admit("pay"),
    sidecar.start("--fast-listen", "127.0.0.1:0"),
  ]);
  assert.equal(verdict.rule, "pay.rerun");
});

test("a token, on a Unix socket", async (t) => {
  const sidecar = ownSidecar(t);
  const file = join(sidecar.folder, "token");
  const token = "0123456789abcdef".repeat(20);
  writeFileSync(file, token);
  sidecar.address = `unix:${sidecar.folder}/socket`;
  await sidecar.start("--token-file", file);
  assert.ok(
    (await (await sidecar.client(RULES, { token: `${token}\n` })).conversation("c").admit("pay"))
      .allowed,
  );
  await assert.rejects(sidecar.client(RULES, { token: "wrong" }), Unauthenticated);
});

test("TLS checks the server's certificate", async (t) => {
  const sidecar = ownSidecar(t);
  const [cert, key] = [join(sidecar.folder, "cert"), join(sidecar.folder, "key")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test";
  const names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key];
  execFileSync("openssl", [...request.split(" "), ...names], { stdio: "ignore" });
  await sidecar.start("--tls-cert", cert, "--tls-key", key);
  assert.ok(await (await sidecar.client(RULES, { tls: { ca: readFileSync(cert) } })).health());
  await assert.rejects(sidecar.client(RULES, { tls: {}, timeoutMs: 300 }), Unavailable);
});

test("settings that cannot work are refused before anything connects", () => {
  for (const address of ["", "localhost", "http://user:secret@localhost:1", "localhost:65536"]) {
    assert.throws(
      () => new Client(address),
      (error) => error instanceof InvalidArgument && !error.message.includes("secret"),
    );
  }
  assert.throws(() => new Client("latch.invalid:1", { token: "t" }), /in clear/);
  assert.throws(() => new Client("127.example.invalid:1", { token: "t" }), /in clear/);
  assert.throws(() => new Client(shared.address, { token: "a\nb" }), InvalidArgument);
  assert.throws(() => new Client(shared.address, { timeoutMs: NaN }), InvalidArgument);
  assert.throws(
    () => new Client(shared.address).conversation(undefined as never),
    /which conversation/,
  );
});
