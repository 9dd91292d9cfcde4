// HTTP/2 on a bare socket, for the fast lane alone. A stream of node:http2 costs several times what
// the rest of a request does. Whatever the lane never sends ends the connection.

import type { Socket } from "node:net";
import { messageOf, Unavailable } from "../../errors.js";
import { type Connection, millisecondsTo, replyOf, Unprocessed } from "../connection.js";
import type { Endpoint } from "../endpoint.js";
import {
  CANCEL,
  encodeFrames,
  FIRST_WINDOW,
  Flag,
  type Frame,
  MAX_INT31,
  MAX_PAYLOAD,
  PREFACE,
  readFrames,
  REFUSED_STREAM,
  Setting,
  setting,
  Type,
  uint32,
} from "./frames.js";
import { decodeHeaders, encodeHeader } from "./hpack.js";

const COMMON_HEADERS = Object.entries({
  ":method": "POST",
  ":scheme": "http",
  ":authority": "localhost",
})
  .map(([name, value]) => encodeHeader(name, value))
  .join("");
const GRPC_HEADERS =
  encodeHeader("content-type", "application/grpc") + encodeHeader("te", "trailers");
const SETTINGS = Buffer.concat([
  setting(Setting.HEADER_TABLE_SIZE, 0),
  setting(Setting.ENABLE_PUSH, 0),
  setting(Setting.INITIAL_WINDOW_SIZE, MAX_INT31),
]);
const NOTHING: Buffer = Buffer.alloc(0);

interface Call {
  stream: number; // 0 until there is room for it
  headers: string;
  unsent: Buffer;
  credit: number; // its window, less the peer's initial one
  reply: Buffer[];
  settle(reply: Buffer | Error): void;
}

export class LaneConnection implements Connection {
  authorization: string | undefined;
  usable = true;
  readonly #socket: Socket;
  readonly #streams = new Map<number, Call>();
  readonly #sending = new Set<Call>();
  readonly #output: Frame[] = [];
  #input = NOTHING;
  #nextStream = 1;
  #mostStreams = 1; // until the peer's settings say more
  #streamWindow = FIRST_WINDOW;
  #window = FIRST_WINDOW;
  #received = 0; // bytes that the peer's window has yet to be given back
  #replies = 0;

  constructor(endpoint: Endpoint) {
    let cause = "the connection closed";
    this.#socket = endpoint.dial().setNoDelay().unref();
    this.#socket.on("data", (bytes: Buffer) => this.#read(bytes));
    this.#socket.on("error", (error) => (cause = messageOf(error)));
    this.#socket.on("close", () => this.#endCallsAfter(0, cause));
    this.#socket.write(PREFACE);
    this.#queue(Type.SETTINGS, 0, 0, SETTINGS);
    this.#queue(Type.WINDOW_UPDATE, 0, 0, uint32(MAX_INT31 - FIRST_WINDOW));
  }

  call(path: string, frame: Buffer, deadline: number): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      if (!this.usable) throw new Unprocessed("the connection closed");
      const left = millisecondsTo(deadline);
      const replies = this.#replies;
      const timer = setTimeout(() => {
        if (call.stream) this.#queue(Type.RST_STREAM, 0, call.stream, uint32(CANCEL));
        if (replies === this.#replies) this.usable = false; // its peer may have hung
        call.settle(new Unavailable("the deadline passed"));
        this.#write();
      }, left);
      const call: Call = {
        stream: 0,
        headers:
          COMMON_HEADERS +
          encodeHeader(":path", path) +
          GRPC_HEADERS +
          encodeHeader("grpc-timeout", `${left}m`) +
          (this.authorization ? encodeHeader("authorization", this.authorization) : ""),
        unsent: frame,
        credit: 0,
        reply: [],
        settle: (reply) => {
          clearTimeout(timer);
          this.#streams.delete(call.stream);
          this.#sending.delete(call);
          if (reply instanceof Error) reject(reply);
          else resolve(reply);
        },
      };
      this.#sending.add(call);
      this.#write();
    });
  }

  close(): void {
    this.usable = false;
    this.#write();
  }

  #queue(type: number, flags: number, stream: number, payload: Buffer): void {
    this.#output.push({ type, flags, stream, payload });
  }

  /** Sends all that the peer has room for, and hangs up once nothing more can come. */
  #write(): void {
    for (const call of this.#sending) {
      if (!call.stream && this.#streams.size >= this.#mostStreams) break;
      if (!call.stream) this.#open(call);
      this.#queueBody(call);
    }
    if (this.#output.length > 0) this.#socket.write(encodeFrames(this.#output.splice(0)));
    if (!this.usable && this.#streams.size + this.#sending.size === 0) this.#socket.destroy();
  }

  #open(call: Call): void {
    call.stream = this.#nextStream;
    this.#nextStream += 2;
    if (this.#nextStream > MAX_INT31 / 2) this.usable = false; // well before the ids run out
    this.#streams.set(call.stream, call);
    this.#queue(Type.HEADERS, Flag.END_HEADERS, call.stream, Buffer.from(call.headers, "latin1"));
  }

  #queueBody(call: Call): void {
    while (call.unsent.length > 0) {
      const size = Math.min(
        call.unsent.length,
        MAX_PAYLOAD,
        this.#window,
        this.#streamWindow + call.credit,
      );
      if (size <= 0) return;
      const flags = size === call.unsent.length ? Flag.END_STREAM : 0;
      this.#queue(Type.DATA, flags, call.stream, call.unsent.subarray(0, size));
      call.unsent = call.unsent.subarray(size);
      call.credit -= size;
      this.#window -= size;
    }
    this.#sending.delete(call);
  }

  #read(bytes: Buffer): void {
    try {
      const input = this.#input.length > 0 ? Buffer.concat([this.#input, bytes]) : bytes;
      this.#input = readFrames(input, (frame) => this.#receive(frame));
    } catch (error) {
      this.#endCallsAfter(0, messageOf(error));
    }
    this.#write();
  }

  #receive({ type, flags, stream, payload }: Frame): void {
    const call = this.#streams.get(stream);
    if (type <= Type.HEADERS && flags & (Flag.PADDED | Flag.PRIORITY)) {
      throw new RangeError("a frame has padding or a priority");
    }
    switch (type) {
      case Type.DATA:
        call?.reply.push(payload);
        if ((this.#received += payload.length) > MAX_INT31 / 2) {
          this.#queue(Type.WINDOW_UPDATE, 0, 0, uint32(this.#received));
          this.#received = 0;
        }
        if (flags & Flag.END_STREAM) throw new RangeError("a reply has no status");
        return;
      case Type.HEADERS:
        if (!(flags & Flag.END_HEADERS)) throw new RangeError("a reply's headers are too long");
        if (call && flags & Flag.END_STREAM) this.#finish(call, decodeHeaders(payload));
        return;
      case Type.RST_STREAM:
        if (payload.readUInt32BE() === REFUSED_STREAM) {
          return call?.settle(new Unprocessed("the call was refused"));
        }
        return call?.settle(new Unavailable("the call was reset"));
      case Type.SETTINGS:
        return flags & Flag.ACK ? undefined : this.#applySettings(payload);
      case Type.PING:
        return flags & Flag.ACK ? undefined : this.#queue(Type.PING, Flag.ACK, 0, payload);
      case Type.GOAWAY:
        return this.#endCallsAfter(
          payload.readUInt32BE() & MAX_INT31,
          "it is shutting down",
          Unprocessed,
        );
      case Type.WINDOW_UPDATE:
        if (stream === 0) this.#window += payload.readUInt32BE() & MAX_INT31;
        else if (call) call.credit += payload.readUInt32BE() & MAX_INT31;
    }
  }

  #finish(call: Call, trailers: Map<string, string>): void {
    const status = trailers.get("grpc-status");
    if (!status) throw new RangeError("a reply has no status");
    this.#replies++;
    // An error can come before the whole request has gone.
    if (call.unsent.length > 0) this.#queue(Type.RST_STREAM, 0, call.stream, uint32(CANCEL));
    call.settle(replyOf(status, trailers.get("grpc-message") ?? "", call.reply));
  }

  #applySettings(payload: Buffer): void {
    for (let at = 0; at < payload.length; at += 6) {
      const [id, value] = [payload.readUInt16BE(at), payload.readUInt32BE(at + 2)];
      if (id === Setting.MAX_CONCURRENT_STREAMS) this.#mostStreams = value;
      if (id === Setting.INITIAL_WINDOW_SIZE) this.#streamWindow = value;
    }
    this.#queue(Type.SETTINGS, Flag.ACK, 0, NOTHING);
  }

  #endCallsAfter(lastStream: number, cause: string, Failure = Unavailable): void {
    this.usable = false;
    for (const call of [...this.#streams.values(), ...this.#sending]) {
      if (!call.stream) call.settle(new Unprocessed(cause));
      else if (call.stream > lastStream) call.settle(new Failure(cause));
    }
  }
}
