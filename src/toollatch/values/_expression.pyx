"""Running an expression, as one extension."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.time cimport monotonic_ns
from libc.string cimport memcpy, memset

from toollatch.values._values cimport (
    TimeBudget,
    Comparison,
    Extent,
    Input,
    LEVELS,
    MAX_WEIGHT,
    Meter,
    READING_COST,
    REQUEST_COST,
    VALUE_WEIGHT,
    as_json,
    for_library,
    weight_of,
)

import threading
from functools import lru_cache, partial

from toollatch.values import cost, diagnosis, terms
from toollatch.values.errors import OVER_BUDGET, TOO_COSTLY, ExpressionError, OutOfTime
from toollatch.values.loading import load_library

include "direct.pyx"
include "expression.pyx"
