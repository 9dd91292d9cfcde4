"""Turns a file, bytes or text into data, whether it is JSON or YAML."""

import json
import os
import re
from pathlib import Path

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.manifest.parsed import TOO_DEEP, TOO_LARGE, Written, require_unicode
from toollatch.manifest.problems import Invalid

_MEANT_AS_JSON = re.compile(r'[\s\[]*(\{\s*"|//|/\*)')


def parse(source: str | bytes | os.PathLike[str]) -> object:
    text = _text_of(source)
    try:
        return parse_json(text)
    except Invalid as problem:
        not_json = problem

    from toollatch.manifest.yaml_source import parse_yaml  # JSON users never pay for importing it

    try:
        return parse_yaml(text)
    except Invalid:
        if _MEANT_AS_JSON.match(text):
            raise not_json from None
        raise


def parse_json(text: str) -> object:
    try:
        # The hook also lets other threads run while a large manifest is parsed.
        return json.loads(text, object_pairs_hook=Written.of)
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        comment = text.startswith(("//", "/*"), error.pos)
        cause = "it has no comments, unlike YAML" if comment else error.msg
        raise Invalid(f"{where}: not valid JSON: {cause}") from None
    except ValueError:
        raise Invalid("it holds a number with too many digits") from None


def _text_of(source: str | bytes | os.PathLike[str]) -> str:
    if isinstance(source, os.PathLike):
        try:
            with Path(source).open("rb") as file:
                source = file.read(MAX_REQUEST_BYTES + 1)
        except OSError as error:
            raise Invalid(f"cannot read {str(source)!r}: {error.strerror}") from None
    encoded = require_unicode(source) if isinstance(source, str) else source
    if len(encoded) > MAX_REQUEST_BYTES:
        raise Invalid(TOO_LARGE)
    try:
        return encoded.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = encoded.count(b"\n", 0, error.start) + 1
        raise Invalid(f"line {line}: the text is not UTF-8; save it as UTF-8") from None
