// As much of HPACK (RFC 7541) as a peer needs whose header table has the size 0.

// The canonical Huffman code, by length in bits, up to the last printable ASCII character. gRPC
// percent-encodes all others.
const SYMBOLS: Partial<Record<number, string>> = {
  5: "012aceiost",
  6: " %-./3456789=A_bdfghlmnpru",
  7: ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
  8: "&*,;XZ",
  10: '!"()?',
  11: "'+|",
  12: "#>",
  13: "\0$@[]~",
  14: "^}",
  15: "<`{",
  19: "\\",
};
const LONGEST_CODE = 19;

/** One header, as a literal that is not indexed. Each character of the text is a byte. */
export function encodeHeader(name: string, value: string): string {
  return `\0${encodeLength(name.length)}${name}${encodeLength(value.length)}${value}`;
}

function encodeLength(length: number): string {
  if (length < 0x7f) return String.fromCharCode(length);
  const bytes = [0x7f];
  for (length -= 0x7f; length >= 0x80; length >>= 7) bytes.push((length & 0x7f) | 0x80);
  return String.fromCharCode(...bytes, length);
}

/** The headers whose names are spelled out. Those of the static table, such as :status, are skipped. */
export function decodeHeaders(block: Buffer): Map<string, string> {
  let at = 0;

  function integer(bits: number): number {
    const most = (1 << bits) - 1;
    let value = block.readUInt8(at++) & most;
    for (let more = value === most, scale = 1; more; scale *= 0x80) {
      const byte = block.readUInt8(at++);
      value += (byte & 0x7f) * scale;
      more = byte >= 0x80;
    }
    return value;
  }

  function text(): string {
    const coded = block.readUInt8(at) >= 0x80;
    const length = integer(7);
    const bytes = block.subarray(at, (at += length));
    if (bytes.length !== length) throw new RangeError("a header is cut short");
    return coded ? decodeHuffman(bytes) : bytes.toString("latin1");
  }

  const headers = new Map<string, string>();
  while (at < block.length) {
    const first = block.readUInt8(at);
    if (first >= 0x80)
      integer(7); // a whole header from the table
    else if (first >> 5 === 1)
      integer(5); // the table's new size
    else if (integer(first >= 0x40 ? 6 : 4) === 0) headers.set(text(), text());
    else text();
  }
  return headers;
}

function decodeHuffman(bytes: Buffer): string {
  let text = "";
  let length = 0;
  let rank = 0; // of the bits so far, among the codes of their length
  for (const byte of bytes) {
    for (let bit = 7; bit >= 0; bit--) {
      rank = 2 * rank + ((byte >> bit) & 1);
      const symbols = SYMBOLS[++length] ?? "";
      if (rank < symbols.length) {
        text += symbols[rank]!;
        length = rank = 0;
      } else if (length === LONGEST_CODE) {
        throw new RangeError("a header is not printable ASCII");
      } else {
        rank -= symbols.length;
      }
    }
  }
  return text;
}
