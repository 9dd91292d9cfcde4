// Messages to and from gRPC's frames.

import { BinaryReader, BinaryWriter } from "@bufbuild/protobuf/wire";
import { Internal, InvalidArgument } from "../errors.js";
import type { MessageFns } from "../gen/toollatch/v1/latch.js";

export type Codec<T> = Pick<MessageFns<T>, "encode" | "decode">;

export const FRAME_HEADER = 5; // a flag for compression, and the length

const LONGEST_KEPT = 1 << 20;
let spare: Writer | undefined; // growing a new one would cost more than filling it

export function framed<T>(codec: Codec<T>, message: T): Buffer {
  const writer = spare ?? new Writer();
  spare = undefined; // one that throws is left half full
  const bytes = codec.encode(message, writer.bool(false).fixed32(0)).finish();
  if (bytes.length < LONGEST_KEPT) spare = writer;
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  frame.writeUInt32BE(frame.length - FRAME_HEADER, 1);
  return frame;
}

export function decoded<T>(codec: Codec<T>, bytes: Buffer): T {
  try {
    return codec.decode(new Reader(bytes));
  } catch (cause) {
    throw new Internal("the reply is not a valid message", { cause });
  }
}

/** The library would turn any value into text, and two different ids into the same one. */
class Writer extends BinaryWriter {
  override string(value: string): this {
    if (typeof value !== "string") throw new InvalidArgument(`give text, not ${typeof value}`);
    if (!value.isWellFormed()) throw new InvalidArgument("the text holds half of a surrogate pair");
    return super.string(value);
  }
}

/** A listing is many short names. Slicing them out of one string is quicker than decoding each. */
class Reader extends BinaryReader {
  readonly #latin1: string;

  constructor(private readonly source: Buffer) {
    super(source);
    this.#latin1 = source.toString("latin1");
  }

  override string(): string {
    const length = this.uint32();
    const { source, pos: start } = this;
    const end = (this.pos += length);
    if (end > this.len) throw new RangeError("a string runs past the end");
    let bits = 0;
    for (let at = start; at < end; at++) bits |= source[at]!;
    return bits < 0x80 ? this.#latin1.slice(start, end) : source.toString("utf8", start, end);
  }
}
