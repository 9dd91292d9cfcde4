"""Spans as OTLP, Jaeger, Tempo and the SDKs' own dumps write them, in one form."""

import re
from collections.abc import Iterator
from typing import Any

from toollatch.formats.events import id_text
from toollatch.formats.fields import Fields, first, inner, objects, seconds, word

_LISTS = ("spans", "child_spans", "logRecords")
_HOLDERS = {
    *_LISTS,
    *("resourceSpans", "scopeSpans", "resource_spans", "scope_spans", "resourceLogs", "scopeLogs"),
    *("batches", "instrumentationLibrarySpans", "trace"),  # Tempo
    *("data", "result"),  # Jaeger
}
_ATTRIBUTES = ("attributes", "tags", "span_attributes")
_TRACE_IDS = ("traceId", "traceID", "trace_id")
_STARTS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_ENDS = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")


class ExportedSpan:
    """A log's record is one too, with the id of the span that it belongs to."""

    def __init__(self, span: Fields) -> None:
        ids = inner(span, "context") or span
        self.trace = id_text(first(ids, _TRACE_IDS))
        self.id = id_text(first(ids, ("spanId", "spanID", "span_id")))
        [parent, *_] = objects(span.get("references") or [inner(span, "parent")], "'references'")
        named = first(span, ("parentSpanId", "parent_span_id", "parent_id"))
        self.parent = id_text(named or first(parent, ("spanID", "span_id")))
        self.name = id_text(first(span, ("name", "operationName", "span_name")))
        self.body = _value(span.get("body"))  # of a log's record

        start, end = seconds(first(span, _STARTS)), seconds(first(span, _ENDS))
        if start and not end and isinstance(microseconds := span.get("duration"), int | float):
            end = seconds(round(start * 1e6) + microseconds)
        self.start = start or end or seconds(first(span, ("timeUnixNano", "timestamp")))
        self.end = end or self.start

        attributes = {"span_kind": span.get("span_kind"), **_attributes(first(span, _ATTRIBUTES))}
        for event in objects(first(span, ("events", "logs")) or [], "a span's events"):
            attributes = _attributes(first(event, ("attributes", "fields"))) | attributes
        self.attributes = attributes
        status = first(inner(span, "status") or span, ("code", "status_code"))
        self.failed = (
            str(status).lower() in ("2", "error", "status_code_error")
            or "error" in (word(attributes, "otel.status_code"), word(span, "status"))
            or attributes.get("error") is True
            or "error.type" in attributes
        )


def exported_spans(record: Fields, listed: bool = False) -> Iterator[ExportedSpan]:
    """There are none in a record of any other kind."""
    if "context.trace_id" in record:  # a row of Phoenix's table
        row = {key.removeprefix("context."): value for key, value in record.items()}
        columns = {key.removeprefix("attributes."): value for key, value in record.items()}
        yield ExportedSpan(row | {"attributes": columns})
    elif _is_span(record, listed):
        yield ExportedSpan(record)
    for key in sorted(record.keys() & _HOLDERS):
        for held in record[key] if isinstance(record[key], list) else [record[key]]:
            if isinstance(held, dict):
                yield from exported_spans(held, key in _LISTS)


def _is_span(record: Fields, listed: bool) -> bool:
    if (
        record.keys().isdisjoint((*_ATTRIBUTES, "timeUnixNano", "observedTimeUnixNano"))
        or "role" in record
    ):
        return False
    known = listed or any(key.startswith("gen_ai.") for key in inner(record, "attributes"))
    return known or first(inner(record, "context") or record, _TRACE_IDS) is not None


def _attributes(attributes: object) -> dict[str, Any]:
    if isinstance(attributes, dict):
        return dict(_flattened(attributes, ""))
    pairs = objects(attributes or [], "a span's attributes")
    return {str(pair.get("key")): _value(pair.get("value")) for pair in pairs}


def _flattened(value: object, path: str) -> Iterator[tuple[str, Any]]:
    """Some stores nest the attributes by the dots in their names."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{path}{key}", item
            yield from _flattened(item, f"{path}{key}.")


def _value(value: object) -> object:
    """OTLP puts each value in an object that names its type."""
    match value:
        case {"arrayValue": dict(array)}:
            return [_value(item) for item in objects(array.get("values", []), "'values'")]
        case {"kvlistValue": dict(pairs)}:
            return _attributes(pairs.get("values"))
        case {"intValue": str(digits)} if re.fullmatch(r"-?[0-9]{1,19}", digits):
            return int(digits)
        case dict(boxed) if all(key.endswith(("Value", "_value")) for key in boxed):
            return next(iter(boxed.values()), None)
    return value
