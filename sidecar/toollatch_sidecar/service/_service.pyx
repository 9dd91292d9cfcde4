"""The service's part of every request, as one extension."""

cimport cython
from cpython.time cimport monotonic_ns as monotonic
from libc.stdint cimport int64_t

from toollatch.engine._engine cimport UNANSWERED

import asyncio
import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import accumulate

from toollatch.core.answers import Recorded
from toollatch.errors import LatchError, ResourceExhausted, Unavailable
from toollatch_sidecar.observe.logs import Warnings
from toollatch_sidecar.service.health import Health
from toollatch_sidecar.service.status import as_status
from toollatch_sidecar.service.workers import Workers

include "job.pyx"
include "committer.pyx"
include "meters.pyx"
include "service.pyx"
