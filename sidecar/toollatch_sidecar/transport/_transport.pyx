"""The table of methods and the fast lane, as one extension."""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.time cimport monotonic_ns as monotonic
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint8_t
from libc.string cimport memcmp, memcpy

cimport toollatch.codec._http2 as h2
from toollatch.codec._codec cimport (
    Span,
    peek_conversation_id,
    read_batch,
    read_request,
    span_of,
    write_answer,
    write_error_result,
    write_result,
)
from toollatch.codec.sockets cimport MSG_NOSIGNAL, send
from toollatch.core._core cimport Admit, Buffer, Request, Subject, append, verdict_bytes
from toollatch.engine._engine cimport UNANSWERED, hash_of_utf8
from toollatch_sidecar.service._service cimport Histogram, Job, Service

import asyncio
import socket
import zlib
from contextlib import suppress
from functools import partial

from toollatch import bounds, errors
from toollatch.codec._http2 import library_missing
from toollatch.core import wording
from toollatch.core._core import Delete, History, Query, Record, Reset
from toollatch.errors import Internal, InvalidArgument, LatchError, ResourceExhausted, Unavailable
from toollatch.text import clipped
from toollatch_sidecar.service.handlers import SERVICE
from toollatch_sidecar.service.status import as_status, percent_encoded
from toollatch_sidecar.transport import blocking

include "toollatch/codec/framing.pyx"
include "batch.pyx"
include "lane/state.pyx"
include "lane/stream.pyx"
include "lane/headers.pyx"
include "lane/session.pyx"
include "lane/connection.pyx"
include "methods.pyx"
