"""The service's part of every request, as one extension."""

cimport cython
from libc.stdint cimport int64_t

from toollatch.engine._engine cimport UNANSWERED
from toollatch_sidecar.clock cimport monotonic

include "job.pyx"
include "committer.pyx"
include "meters.pyx"
include "service.pyx"
