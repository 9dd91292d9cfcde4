"""The SQLite store's log, index and mark, as one extension."""

cimport cython
from libc.errno cimport ENOSPC, errno
from libc.stdint cimport INT64_MAX, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from posix.unistd cimport pread, pwrite

from toollatch.core._core cimport Buffer, append, extend

import os

import msgspec

from toollatch.store import base
from toollatch.store.sqlite import layout
from toollatch.store.sqlite.layout import END_KEY, BlockSummary, Damaged, Table

include "records.pxd"
include "index.pyx"
include "log.pyx"
include "marker.pyx"
