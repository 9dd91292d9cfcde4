"""The engine's part of every request, as one extension."""

cimport cython
from cpython.mem cimport PyMem_RawFree
from cpython.object cimport PyObject
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint32_t, uint64_t
from posix.time cimport clock_gettime, timespec
from posix.unistd cimport usleep

from toollatch.core._core cimport (
    CONVERSATION,
    COUNT,
    Environment,
    Slots,
    Subject,
    SubjectKind,
    add_slot,
    answer,
    ask_for_counts,
    fetch_bytes,
    lists_for_good,
    new_subject,
    nonzero,
    prepare,
    remove_slot,
    slot_at,
    tick,
)

import os
import threading
import time
from contextlib import suppress
from time import monotonic

from toollatch.core._core import CountsNotLoaded, microseconds
from toollatch.errors import (
    DataLoss,
    FailedPrecondition,
    LatchError,
    NotFound,
    ResourceExhausted,
    Unavailable,
)
from toollatch.store import deletions
from toollatch.store.base import LIMITS_ID, Change, Conflict, Cursor, Kind, Order, ScanHit
from toollatch.text import quoted

include "state_lock.pyx"
include "time_source.pyx"
include "storage.pyx"
include "directory.pyx"
include "cache.pyx"
include "count_source.pyx"
include "decider.pyx"
include "round.pyx"
include "scanning.pyx"
include "executor.pyx"
include "memory_executor.pyx"
include "store_executor.pyx"
