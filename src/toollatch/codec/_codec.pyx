"""Requests and answers to and from protobuf, as one extension."""

cimport cython
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from cpython.tuple cimport PyTuple_GET_ITEM
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memmove, memset

from toollatch.core._core cimport (
    Admit,
    Call,
    Catalog,
    LiveListing,
    Query,
    Record,
    append,
    check_batch,
    extend,
    lowest_bit,
    words_of,
)

from functools import cache
from operator import attrgetter
from os import urandom

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import DecodeError
from msgspec import UNSET
from msgspec.structs import astuple

from toollatch import bounds
from toollatch.core import answers, kinds
from toollatch.core._core import Delete, History, Listing, Reset
from toollatch.errors import Internal, InvalidArgument, LatchError, error_of
from toollatch.v1 import latch_pb2 as pb

include "wire.pyx"
include "parsing.pyx"
include "shape.pyx"
include "messages.pyx"
include "client_side.pyx"
include "server_side.pyx"
