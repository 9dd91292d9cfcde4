// Any address but the fast lane's, on node:http2.

import * as http2 from "node:http2";
import type { Socket } from "node:net";
import { errorOf, messageOf, Unavailable } from "../errors.js";
import { type Connection, millisecondsTo, replyOf, Unprocessed } from "./connection.js";
import type { Endpoint } from "./endpoint.js";

const WINDOW = 4 << 20;
// For a proxy's own answers, as gRPC maps them.
const STATUS_OF_HTTP: Partial<Record<number, number>> = {
  401: 16,
  403: 7,
  429: 14,
  502: 14,
  503: 14,
  504: 14,
};

export class Http2Connection implements Connection {
  authorization: string | undefined;
  readonly #socket: Socket;
  readonly #session: http2.ClientHttp2Session;
  #calls = 0; // under way
  #replies = 0;
  #lastStream: number | undefined; // that the peer will act on, once it has sent GOAWAY

  constructor(endpoint: Endpoint) {
    this.#socket = endpoint.dial().unref();
    this.#session = http2.connect(`${endpoint.tls ? "https" : "http"}://${endpoint.authority}`, {
      createConnection: () => this.#socket,
      settings: { enablePush: false, initialWindowSize: WINDOW },
    });
    this.#session.on("error", () => this.#socket.destroy()); // its streams report it
    this.#session.on("goaway", (_code, last: number) => (this.#lastStream = last));
  }

  get usable(): boolean {
    return !this.#session.closed && !this.#session.destroyed;
  }

  call(path: string, frame: Buffer, deadline: number): Promise<Buffer> {
    this.#calls++;
    return this.#exchange(path, frame, deadline).finally(() => {
      this.#calls--;
      if (!this.usable) this.close();
    });
  }

  close(): void {
    this.#session.close();
    if (this.#calls === 0) this.#socket.destroy(); // the session would wait for its peer to hang up
  }

  #exchange(path: string, frame: Buffer, deadline: number): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const left = millisecondsTo(deadline);
      const stream = this.#open(path, left);
      const replies = this.#replies;
      const timer = setTimeout(() => {
        reject(new Unavailable("the deadline passed"));
        stream.close(http2.constants.NGHTTP2_CANCEL);
        if (replies === this.#replies) this.close(); // its peer may have vanished
      }, left);

      const chunks: Buffer[] = [];
      let ending: http2.IncomingHttpHeaders = {};
      let cause = "the connection closed";
      stream.on("response", (headers) => (ending = headers));
      stream.on("trailers", (trailers: http2.IncomingHttpHeaders) => (ending = trailers));
      stream.on("data", (chunk: Buffer) => chunks.push(chunk));
      stream.on("error", (error: Error) => (cause = messageOf(error.cause ?? error)));
      stream.on("close", () => {
        clearTimeout(timer);
        const status = ending["grpc-status"];
        if (!ending[":status"] && !status && this.#refused(stream)) {
          return reject(new Unprocessed(cause));
        }
        if (status === undefined) return reject(withoutStatus(Number(ending[":status"]), cause));
        this.#replies++;
        const reply = replyOf(String(status), String(ending["grpc-message"] ?? ""), chunks);
        if (reply instanceof Error) reject(reply);
        else resolve(reply);
      });
      stream.end(frame);
    });
  }

  #open(path: string, milliseconds: number): http2.ClientHttp2Stream {
    try {
      return this.#session.request({
        ":method": "POST",
        ":path": path,
        "content-type": "application/grpc",
        "grpc-timeout": `${milliseconds}m`,
        te: "trailers",
        authorization: this.authorization,
      });
    } catch (error) {
      this.close(); // as when it has run out of stream ids
      throw new Unprocessed(messageOf(error));
    }
  }

  #refused({ id = Infinity, rstCode }: http2.ClientHttp2Stream): boolean {
    // After GOAWAY, a stream's code may be that frame's own, which says nothing of the stream.
    return this.#lastStream === undefined
      ? rstCode === http2.constants.NGHTTP2_REFUSED_STREAM
      : id > this.#lastStream;
  }
}

function withoutStatus(httpStatus: number, cause: string): Error {
  if (!httpStatus || httpStatus === 200) return new Unavailable(cause);
  return errorOf(STATUS_OF_HTTP[httpStatus] ?? 13, `it answered with HTTP status ${httpStatus}`);
}
