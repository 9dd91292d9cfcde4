"""What rules know of values, short of running an expression, as one extension."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.time cimport monotonic_ns
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.math cimport fabs, floor, isfinite, isinf
from libc.string cimport memchr

import re
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from time import monotonic

import msgspec

from toollatch import bounds
from toollatch.values.errors import TOO_COSTLY, ExpressionError
from toollatch.values.json_schema import MAX_STEPS, Resolver, TooComplex, keyword_of, quick_pattern
from toollatch.values.terms import COMPUTED

include "decoding.pyx"
include "scalars.pyx"
include "schema.pyx"
include "call_schemas.pyx"
include "sameness.pyx"
include "bindings.pyx"
include "comparison.pyx"
include "projection.pyx"
include "plain.pyx"
