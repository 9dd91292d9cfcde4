// Each kind of connection against a server that misbehaves.

import assert from "node:assert/strict";
import { once } from "node:events";
import * as http2 from "node:http2";
import { createServer, type Socket } from "node:net";
import { test, type TestContext } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { Client, LatchError, Unavailable } from "toollatch";
import { Endpoint } from "../src/transport/endpoint.js";
import { Http2Connection } from "../src/transport/http2.js";
import { LaneConnection } from "../src/transport/lane/connection.js";
import {
  encodeFrames,
  Flag,
  type Frame,
  MAX_PAYLOAD,
  PREFACE,
  readFrames,
  Setting,
  setting,
  Type,
  uint32,
} from "../src/transport/lane/frames.js";
import { encodeHeader } from "../src/transport/lane/hpack.js";
import { listening, PATIENCE_MS } from "./sidecar.js";

const MESSAGE = Buffer.from("a reply");
const LAST = Flag.END_HEADERS | Flag.END_STREAM;
const patiently = () => performance.now() + PATIENCE_MS;
const inGrpc = (message: Buffer) => Buffer.concat([Buffer.of(0), uint32(message.length), message]);

function frame(type: number, flags: number, stream: number, payload: Buffer | string = ""): Frame {
  const bytes = typeof payload === "string" ? Buffer.from(payload, "latin1") : payload;
  return { type, flags, stream, payload: bytes };
}

function reply(stream: number): Frame[] {
  return [
    frame(Type.HEADERS, Flag.END_HEADERS, stream, "\x88"),
    frame(Type.DATA, 0, stream, inGrpc(MESSAGE)),
    frame(Type.HEADERS, LAST, stream, encodeHeader("grpc-status", "0")),
  ];
}

function goAway(lastStream: number, code: number): Frame {
  return frame(Type.GOAWAY, 0, 0, Buffer.concat([uint32(lastStream), uint32(code)]));
}

function seeded(seed: number): (below: number) => number {
  return (below) => (seed = (seed * 48_271) % 0x7fff_ffff) % below;
}

/** Gives a way to open a lane connection, and the server's end of it. */
async function mockLane(t: TestContext) {
  const server = createServer((socket) => socket.setNoDelay().on("error", () => {}));
  const endpoint = new Endpoint(await listening(t, server));
  return async () => {
    const lane = new LaneConnection(endpoint);
    const [peer] = (await once(server, "connection")) as [Socket];
    const call = () => lane.call("/a/b", inGrpc(MESSAGE), patiently());
    return { lane, call, peer: peer.resume() };
  };
}

test("a lane's reply may be split anywhere, among frames that mean nothing to it", async (t) => {
  const [open, random] = [await mockLane(t), seeded(1)];
  const noise = [frame(Type.PING, 0, 0, "12345678"), frame(0x42, 0xff, 1, "?"), ...reply(99)];
  for (let round = 0; round < 40; round++) {
    const { call, peer } = await open();
    const answer = call();
    const bytes = encodeFrames(reply(1).flatMap((each) => [noise[random(noise.length)]!, each]));
    for (let at = 0; at < bytes.length; await turn()) {
      peer.write(bytes.subarray(at, (at += 1 + random(12))));
    }
    assert.deepEqual(await answer, MESSAGE);
    peer.end();
  }
});

test("a damaged reply is an error that says something, or differs only where it was damaged", async (t) => {
  const [open, random] = [await mockLane(t), seeded(2)];
  const settings = frame(Type.SETTINGS, 0, 0, setting(Setting.INITIAL_WINDOW_SIZE, 100));
  for (let round = 0; round < 500; round++) {
    const { call, peer } = await open();
    const bytes = encodeFrames([settings, ...reply(1)]);
    const message = bytes.subarray(bytes.indexOf(MESSAGE)).subarray(0, MESSAGE.length);
    for (let left = random(3); left >= 0; left--) bytes[random(bytes.length)]! ^= 1 << random(8);
    const answer = call().catch((error: unknown) => error);
    peer.end(bytes);
    const got = await answer;
    if (got instanceof LatchError) assert.ok(got.message, `round ${round}`);
    else assert.deepEqual(got, message, `round ${round}`);
  }
});

test("what the lane never sends is no answer, and ends the connection", async (t) => {
  const open = await mockLane(t);
  const oddities = {
    padded: frame(Type.DATA, Flag.PADDED, 1, "\0"),
    oversized: frame(Type.DATA, 0, 1, Buffer.alloc(MAX_PAYLOAD + 1)),
    continued: frame(Type.HEADERS, Flag.END_STREAM, 1),
    "no trailers": frame(Type.DATA, Flag.END_STREAM, 1),
    "no status": frame(Type.HEADERS, LAST, 1, "\x88"),
    "half a header": frame(Type.HEADERS, LAST, 1, "\0\x7f\xff"),
    "half a setting": frame(Type.SETTINGS, 0, 0, "\0\x04\0"),
  };
  for (const [name, oddity] of Object.entries(oddities)) {
    const { call, peer } = await open();
    const refused = assert.rejects(call(), Unavailable, name);
    peer.write(encodeFrames([oddity, ...reply(1)]));
    await Promise.all([refused, once(peer, "close")]);
  }
});

test("a reset ends one call, and GOAWAY those that the lane has not taken", async (t) => {
  const { lane, call, peer } = await (await mockLane(t))();
  const answers = Promise.allSettled([call(), call(), call(), call()]);
  peer.write(
    encodeFrames([frame(Type.SETTINGS, 0, 0, setting(Setting.MAX_CONCURRENT_STREAMS, 3))]),
  );
  for (let seen = Buffer.alloc(0), opened = false; !opened;) {
    seen = Buffer.concat([seen, ...((await once(peer, "data")) as Buffer[])]);
    const frames = seen.subarray(seen.includes(PREFACE) ? PREFACE.length : 0);
    readFrames(frames, ({ stream }) => (opened ||= stream === 5));
  }
  peer.write(encodeFrames([goAway(3, 0), frame(Type.RST_STREAM, 0, 1, uint32(2)), ...reply(3)]));
  await once(peer, "close");
  assert.deepEqual(
    (await answers).map((each) => String(each.status === "rejected" ? each.reason : each.value)),
    [
      "Unavailable: the call was reset",
      "a reply",
      "Unavailable: it is shutting down",
      "Unavailable: it is shutting down",
    ],
  );
  assert.ok(!lane.usable);
});

test("the lane client keeps to small windows, and each call gets its own reply", async (t) => {
  // node:http2 ends a connection that overruns a window.
  const server = http2.createServer({
    settings: { initialWindowSize: 999, maxConcurrentStreams: 3 },
  });
  server.on("stream", (stream: http2.ServerHttp2Stream) => {
    stream.respond({}, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).pipe(stream);
  });
  const lane = new LaneConnection(new Endpoint(await listening(t, server)));
  t.after(() => lane.close());
  const echo = (message: Buffer) => lane.call("/a/b", inGrpc(message), patiently());
  await echo(MESSAGE);
  const random = seeded(3);
  const messages = Array.from({ length: 20 }, (_, n) => Buffer.alloc(random(40_000), n));
  assert.deepEqual(await Promise.all(messages.map(echo)), messages);
});

for (const [name, ending, sent] of [
  ["is refused", (id: number) => frame(Type.RST_STREAM, 0, id, uint32(7)), 2],
  ["comes after GOAWAY", (id: number) => goAway(id - 2, 0), 2],
  ["is reset", (id: number) => frame(Type.RST_STREAM, 0, id, uint32(2)), 1],
  ["was taken before GOAWAY", (id: number) => goAway(id, 7), 1],
] as const) {
  test(`a delete that ${name} is sent ${sent} times`, async (t) => {
    let deletes = 0;
    // A connection's first call is Locate. Each gets an empty message, but for the first Delete.
    const server = createServer((socket) => {
      let input: Buffer = Buffer.alloc(0);
      let skipped = 0;
      socket.on("error", () => {}).write(encodeFrames([frame(Type.SETTINGS, 0, 0)]));
      socket.on("data", (bytes: Buffer) => {
        const preface = Math.min(bytes.length, PREFACE.length - skipped);
        skipped += preface;
        input = readFrames(Buffer.concat([input, bytes.subarray(preface)]), (got) => {
          if (got.type !== Type.DATA || !(got.flags & Flag.END_STREAM)) return;
          const frames = reply(got.stream);
          frames[1]!.payload = inGrpc(Buffer.alloc(0));
          const first = got.stream > 1 && ++deletes === 1;
          socket.write(encodeFrames(first ? [ending(got.stream)] : frames));
        });
      });
    });
    const client = new Client(await listening(t, server), { timeoutMs: PATIENCE_MS });
    const deleted = client.conversation("c").delete();
    await (sent === 2 ? deleted : assert.rejects(deleted, Unavailable));
    client.close();
    assert.equal(deletes, sent);
  });
}

for (const [name, connect] of Object.entries({
  lane: (address: string) => new LaneConnection(new Endpoint(address)),
  http2: (address: string) => new Http2Connection(new Endpoint(address)),
  tls: (address: string) => new Http2Connection(new Endpoint(address, {})),
})) {
  test(`${name}: no socket stays open to a peer that has hung`, async (t) => {
    const server = createServer({ allowHalfOpen: true });
    const connection = connect(await listening(t, server));
    const [peer] = (await once(server, "connection")) as [Socket];
    t.after(() => peer.destroy());
    await assert.rejects(connection.call("/a/b", MESSAGE, performance.now() + 50), /deadline/);
    // Only a socket that is closed, and not half closed, makes a write to it fail.
    const writes = setInterval(() => peer.write(encodeFrames([frame(0x42, 0, 0)])), 20);
    t.after(() => clearInterval(writes));
    await once(peer, "error", { signal: AbortSignal.timeout(PATIENCE_MS) });
  });
}
