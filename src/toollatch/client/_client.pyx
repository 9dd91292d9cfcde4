"""The clients' own gRPC connection, as one extension."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic
from libc.errno cimport EAGAIN, EINTR, errno
from libc.math cimport INFINITY, ceil
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint8_t
from libc.string cimport memcpy
from posix.unistd cimport close as close_socket

cimport toollatch.codec._http2 as h2
from toollatch.codec.sockets cimport MSG_NOSIGNAL, POLLIN, POLLOUT, poll, pollfd, recv, send

import os
from _queue import Empty, SimpleQueue  # `queue` is slow to import, and a hook cannot wait

from toollatch import errors
from toollatch.codec._http2 import library_missing
from toollatch.errors import CANCELLED, CallFailed

include "toollatch/core/native/buffer.pyx"  # so that a hook starts without loading the core
include "toollatch/codec/framing.pyx"
include "session.pyx"
include "native.pyx"
