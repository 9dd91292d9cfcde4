// HTTP/2's frames (RFC 9113).

export const PREFACE = Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
export const MAX_PAYLOAD = 16_384;
export const FIRST_WINDOW = 65_535;
export const MAX_INT31 = 0x7fff_ffff;

export const Type = {
  DATA: 0,
  HEADERS: 1,
  RST_STREAM: 3,
  SETTINGS: 4,
  PING: 6,
  GOAWAY: 7,
  WINDOW_UPDATE: 8,
} as const;
export const Flag = { ACK: 1, END_STREAM: 1, END_HEADERS: 4, PADDED: 8, PRIORITY: 32 } as const;
export const Setting = {
  HEADER_TABLE_SIZE: 1,
  ENABLE_PUSH: 2,
  MAX_CONCURRENT_STREAMS: 3,
  INITIAL_WINDOW_SIZE: 4,
} as const;
export const REFUSED_STREAM = 7;
export const CANCEL = 8;

const HEADER = 9;

export interface Frame {
  type: number;
  flags: number;
  stream: number;
  payload: Buffer;
}

export function encodeFrames(frames: Frame[]): Buffer {
  const bytes = Buffer.allocUnsafe(
    frames.reduce((sum, { payload }) => sum + HEADER + payload.length, 0),
  );
  let at = 0;
  for (const { type, flags, stream, payload } of frames) {
    at = bytes.writeUIntBE(payload.length, at, 3);
    at = bytes.writeUInt8(type, at);
    at = bytes.writeUInt8(flags, at);
    at = bytes.writeUInt32BE(stream, at);
    at += payload.copy(bytes, at);
  }
  return bytes;
}

/** Hands on each whole frame, and gives the bytes that are left. */
export function readFrames(bytes: Buffer, receive: (frame: Frame) => void): Buffer {
  let at = 0;
  while (bytes.length - at >= HEADER) {
    const length = bytes.readUIntBE(at, 3);
    if (length > MAX_PAYLOAD) throw new RangeError("a frame is too long");
    const end = at + HEADER + length;
    if (end > bytes.length) break;
    receive({
      type: bytes.readUInt8(at + 3),
      flags: bytes.readUInt8(at + 4),
      stream: bytes.readUInt32BE(at + 5) & MAX_INT31,
      payload: bytes.subarray(at + HEADER, end),
    });
    at = end;
  }
  return bytes.subarray(at);
}

export function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

export function setting(id: number, value: number): Buffer {
  return Buffer.concat([Buffer.of(0, id), uint32(value)]);
}
