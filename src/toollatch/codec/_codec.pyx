"""Requests and answers to and from protobuf, as one extension."""

cimport cython
from cpython.mem cimport PyMem_RawFree
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport UINT32_MAX, int32_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcmp, memcpy, memmove

cimport toollatch.codec.fields as tag
from toollatch.core._core cimport (
    Admit,
    Buffer,
    Call,
    Catalog,
    LiveListing,
    Query,
    Record,
    Request,
    append,
    check_calls,
    lowest_bit,
    words_of,
    zeroed,
)

include "wire.pyx"
include "client_side.pyx"
include "decode.pyx"
include "encode.pyx"
include "parsing.pyx"
