"""Protobuf encodings that a library would not write, but has to read."""

from google.protobuf.message import Message

VARINT, FIXED64, BYTES, GROUP, GROUP_END, FIXED32 = range(6)


def varint(number, padding=0):
    number &= (1 << 64) - 1
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    if len(groups) + padding <= 5:
        groups += [0] * padding
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def field(number, value, random):
    def padded(number):
        return varint(number, random.choice([0, 0, 0, 1, 2]))

    if isinstance(value, int):
        return padded(number << 3 | VARINT) + padded(value)
    return padded(number << 3 | BYTES) + padded(len(value)) + value


def unknown_field(random):
    """One of a later contract, or a known number with a wire type that it cannot have."""
    later = random.choice([15, 16, 2047, (1 << 29) - 1])
    any_number = random.choice([later, random.randint(1, 6)])
    return random.choice(
        [
            field(later, random.getrandbits(64), random),
            field(later, random.randbytes(random.randrange(200)), random),
            field(random.choice([1, 2]), 1, random),
            varint(any_number << 3 | FIXED32) + random.randbytes(4),
            varint(any_number << 3 | FIXED64) + random.randbytes(8),
        ]
    )


def scrambled(message, random):
    fields = []
    for descriptor, value in message.ListFields():
        if isinstance(value, str):
            values = [*random.choice([[], [], [b"overwritten"]]), value.encode()]
        elif isinstance(value, bool):
            values = random.choice([[1], [0, 1], [1, 0], [2], [1 << 40]])
        elif isinstance(value, int):
            values = random.choice([[value], [2, value], [value + (1 << 32)]])
        elif isinstance(value, Message):
            values = [scrambled(value, random), *random.choice([[], [b""]])]
        else:
            values = [scrambled(item, random) for item in value]
        fields.append([field(descriptor.number, value, random) for value in values])
    fields += [[unknown_field(random)] for _ in range(random.choice([0, 1, 2]))]
    # Fields take turns at random, and each keeps its own order.
    turns = [pieces for pieces in fields for _ in pieces]
    random.shuffle(turns)
    return b"".join(pieces.pop(0) for pieces in turns)


def damaged(encoded, random):
    at = random.randrange(min(len(encoded), random.choice([20, 1 << 20])) + 1)
    new = random.choice([b"", b"\0", b"\xff" * 10, random.randbytes(1), random.randbytes(1)])
    return encoded[:at] + new + encoded[at + random.randint(0, 1) :]
