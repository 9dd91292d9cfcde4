"""What rules know of values, and the running of expressions, as one extension."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.time cimport monotonic_ns
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.math cimport fabs, floor, isfinite, isinf
from libc.stdint cimport uint8_t
from libc.string cimport memchr, memset

import re
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from time import monotonic

import msgspec

from toollatch import bounds
from toollatch.values import cost, diagnosis, terms
from toollatch.values.errors import OVER_BUDGET, TOO_COSTLY, ExpressionError, OutOfTime
from toollatch.values.json_schema import MAX_STEPS, Resolver, TooComplex, keyword_of, quick_pattern
from toollatch.values.loading import load_library

include "decoding.pyx"
include "scalars.pyx"
include "schema.pyx"
include "call_schemas.pyx"
include "sameness.pyx"
include "bindings.pyx"
include "comparison.pyx"
include "projection.pyx"
include "plain.pyx"
include "direct.pyx"
include "expression.pyx"
