"""Argument fingerprints: equal JSON values get equal fingerprints, and nothing else is kept.

Each top-level argument becomes XXH3-64 of its name and XXH3-128 of its value's canonical form,
seeded by the conversation. The canonical form is part of the stored format.
"""

cimport cython
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_FromDouble
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport floor
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from toollatch.core.buffer cimport append, extend

import msgspec
import xxhash

from toollatch import bounds

cdef object decode_json = msgspec.json.Decoder().decode
cdef object xxh3_64 = xxhash.xxh3_64_intdigest
cdef object xxh3_128 = xxhash.xxh3_128_digest

cdef int MAX_NESTING = bounds.MAX_NESTING
cdef int MAX_ARGUMENTS = bounds.MAX_ARGUMENTS
cdef str TOO_DEEP = f"they are nested more than {MAX_NESTING} deep"

# The same few names come with every call, and looking one up is cheaper than hashing it.
cdef dict name_hashes = {}


class BadArguments(Exception):
    """Its text says why, and holds nothing of the arguments."""


cdef uint64_t hash_text(str text) except? 0:
    return xxh3_64(text.encode())


cdef uint64_t hash_name(str name) except? 0:
    known = name_hashes.get(name)
    if known is None:
        known = hash_text(name)
        if len(name_hashes) == 16384:
            name_hashes.clear()
        if len(name) <= 64:
            name_hashes[name] = known
    return known


@cython.final
cdef class Arguments:
    """Reads one call's arguments after another into the same memory."""

    def __init__(self, seed=0):
        self.seed = seed
        self.items = Buffer()
        self.canonical = Buffer()

    cpdef str read(self, str text):
        """Fingerprints the JSON text. Gives None, or why it is not a valid object."""
        cdef str problem = None
        self.items.clear()
        self.canonical.clear()
        try:
            self.add_all(text)
        except BadArguments as bad:
            problem = str(bad)
            self.items.clear()
            self.canonical.clear()
            write_text(self.canonical, c"!", text)
            self.add(0)
        self.found.items = <Argument*>self.items.data
        self.found.count = self.items.length // sizeof(Argument)
        self.found.bad = problem is not None
        self.found.several = False
        return problem

    def fingerprints(self):
        """Those of the last text read."""
        return frozenset([
            (<const char*>&self.found.items[i])[:sizeof(Argument)]
            for i in range(self.found.count)
        ])

    cdef int add_all(self, str text) except -1:
        for name, value in parse(text).items():
            write_value(self.canonical, value, 2)
            self.add(hash_name(name))
        return 0

    cdef int add(self, uint64_t name) except -1:
        """Adds the argument whose value is in `canonical`."""
        cdef bytes digest = xxh3_128(self.canonical, self.seed)
        cdef Argument* argument = <Argument*>extend(self.items, sizeof(Argument))
        argument.name = name
        memcpy(&argument.value, <const char*>digest, sizeof(Key))
        self.canonical.clear()
        return 0


cdef dict parse(str text):
    try:
        value = decode_json(text)
    except RecursionError:
        raise BadArguments(TOO_DEEP) from None
    except msgspec.ValidationError:
        raise BadArguments("a number in them is too large") from None
    except msgspec.DecodeError:
        if text.strip():
            raise BadArguments("they are not valid JSON") from None
        value = None
    if value is None:
        return {}
    if type(value) is not dict:
        raise BadArguments("they are not a JSON object")
    if len(<dict>value) > MAX_ARGUMENTS:
        raise BadArguments(f"they have more than {MAX_ARGUMENTS} keys")
    return <dict>value


cdef int write_value(Buffer out, object value, int depth) except -1:
    cdef type kind = type(value)
    if kind is str:
        return write_text(out, c"s", <str>value)
    if kind is int:
        return write_integer(out, value)
    if kind is float:
        return write_float(out, PyFloat_AS_DOUBLE(value))
    if value is None:
        return write_head(out, c"n", 0)
    if kind is bool:
        return write_head(out, c"b", value is True)
    if depth > MAX_NESTING:
        raise BadArguments(TOO_DEEP)
    if kind is list:
        write_head(out, c"[", len(<list>value))
        for item in <list>value:
            write_value(out, item, depth + 1)
    else:
        write_head(out, c"{", len(<dict>value))
        for name in sorted(<dict>value):
            write_text(out, c"s", <str>name)
            write_value(out, (<dict>value)[name], depth + 1)
    return 0


cdef inline int write_head(Buffer out, char tag, int64_t number) except -1:
    """Every value starts with its kind and eight bytes: itself, or its length."""
    cdef char* head = extend(out, 9)
    head[0] = tag
    memcpy(head + 1, &number, 8)
    return 0


cdef int write_text(Buffer out, char tag, str text) except -1:
    cdef Py_ssize_t length
    cdef const char* utf8 = PyUnicode_AsUTF8AndSize(text, &length)
    write_head(out, tag, length)
    return append(out, utf8, length)


cdef int write_integer(Buffer out, object integer) except -1:
    cdef int overflow
    cdef int64_t small = PyLong_AsLongLongAndOverflow(integer, &overflow)
    if overflow:
        return write_text(out, c"I", hex(integer))
    return write_head(out, c"i", small)


cdef int write_float(Buffer out, double number) except -1:
    cdef int64_t bits
    if floor(number) == number:  # 3.0 is 3, and -0.0 is 0
        return write_integer(out, PyLong_FromDouble(number))
    memcpy(&bits, &number, 8)
    return write_head(out, c"d", bits)
