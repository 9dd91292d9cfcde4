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

from functools import cache
from os import urandom

import msgspec
from google.protobuf.message import DecodeError
from msgspec import structs

from toollatch import bounds
from toollatch.codec.messages import OUTCOMES, REASONS, error_of, history_response
from toollatch.core._core import Listing
from toollatch.core.answers import Recorded, Verdict
from toollatch.errors import Internal, InvalidArgument

include "wire.pyx"
include "client_side.pyx"
include "decode.pyx"
include "encode.pyx"
include "parsing.pyx"
