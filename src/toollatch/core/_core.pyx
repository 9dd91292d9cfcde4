"""Every rule, as one extension. Its files share these imports, and use only earlier files."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.dict cimport PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc, PyMem_RawRealloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeASCII, PyUnicode_FromObject
from libc.math cimport floor, llround
from libc.stdint cimport INT64_MAX, INT64_MIN, UINT16_MAX, UINT32_MAX, uint16_t
from libc.stdlib cimport strtoull
from libc.string cimport memcmp, memcpy, memset

from toollatch.values._values cimport (
    Bindings,
    Expression,
    Schema,
    TimeBudget,
    counted_as,
    kept_key,
    loose_arguments,
    loose_key,
    loosened,
    may_be_respelled,
    weight,
)

import decimal
import json
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from operator import attrgetter, getitem, itemgetter
from sys import intern

import msgspec
import xxhash
from msgspec import UNSET, DecodeError
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from toollatch import bounds
from toollatch.core import answers, items, kinds, wording
from toollatch.core.counts import count_facts
from toollatch.core.counts.count_facts import Ended, Line, Took
from toollatch.core.history import notes
from toollatch.core.history.notes import Captured, Kept, KeptCopy, Result, Retried, Take, Trusted
from toollatch.core.kinds import Outcome, Reason
from toollatch.core.operations.record import Event, RecordPage, RunRecord
from toollatch.core.operations.usage import Use, fullest, signed
from toollatch.core.wording import MAX_CAUSE_BYTES, MAX_WARNINGS
from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, LatchError, NotFound
from toollatch.formats import argument_schema, narrowing
from toollatch.rules import SHOWN_CONTEXT, Counts, Rerun, Rules, Scope
from toollatch.text import clipped, quoted
from toollatch.values import ExpressionError, _values, compile_expression, meaning_of, vocabularies
from toollatch.values.definitions import part_written_out
from toollatch.values.errors import OutOfTime

include "native/arrays.pyx"
include "native/buffer.pyx"
include "native/siphash.pyx"

include "subject.pyx"

include "arguments/call.pyx"
include "arguments/parsing.pyx"
include "arguments/fingerprint.pyx"
include "arguments/projection.pyx"
include "arguments/words.pyx"

include "history/facts.pyx"
include "history/derived.pyx"
include "history/kept.pyx"
include "history/trusted.pyx"
include "history/notebook.pyx"
include "history/timeline.pyx"

include "counts/limit.pyx"
include "counts/amounts.pyx"
include "counts/count.pyx"
include "counts/shared_count.pyx"

include "compiled/listing.pyx"
include "compiled/value_rules.pyx"
include "compiled/policy.pyx"

include "folding/table.pyx"
include "folding/index.pyx"
include "folding/own_counts.pyx"
include "folding/writers.pyx"
include "folding/fold.pyx"
include "folding/conversation.pyx"

include "judging/history_reader.pyx"
include "judging/candidate.pyx"
include "judging/rules/obstacles.pyx"
include "judging/rules/repeats.pyx"
include "judging/rules/limits.pyx"
include "judging/rules/blockers.pyx"
include "judging/rules/prerequisites.pyx"
include "judging/rules/conditions.pyx"
include "judging/rules/pauses.pyx"
include "judging/announcing.pyx"
include "judging/operator_approvals.pyx"
include "judging/judge.pyx"
include "judging/approvals.pyx"
include "judging/retries.pyx"
include "judging/keeping.pyx"
include "judging/trusting.pyx"
include "judging/admission.pyx"
include "judging/results.pyx"
include "judging/outcomes.pyx"
include "judging/visibility.pyx"

include "requests.pyx"
include "visible.pyx"

include "operations/forking.pyx"
include "operations/inspection.pyx"
include "operations/count_access.pyx"
include "operations/interventions.pyx"

include "answering.pyx"
