"""Whatever pydantic hands to a function, the schema that it writes converts to the same."""

import json
import math
from importlib.util import find_spec
from itertools import product
from typing import Literal

from tests.support.needs import require
from toollatch.values._values import Schema

require(find_spec("pydantic"), "pydantic is not installed")

import pydantic  # noqa: E402

PIECES = ["", " ", "+", "-", "_", "0", "1", "7", ".", "e", "y", "\t"]
VALUES = [
    *("".join(pieces) for pieces in product(PIECES, repeat=4)),
    *("True", "ON", "off", "No", "F", "0_-7", "1_0.0", "00.50", "inf", "nan", "9" * 15),
    *(0, 1, 2, 7.0, 7.5, True, False, None),
]


def test_scalars():
    compared = 0
    for annotation in (int, float, bool, int | None, int | str, bool | int, int | bool, list[int]):
        model = pydantic.create_model("Call", x=(annotation, ...))
        schema = Schema(model.model_json_schema())
        for value in dict.fromkeys(map(json.dumps, VALUES)):
            text = f'{{"x": [{value}]}}' if annotation == list[int] else f'{{"x": {value}}}'
            try:
                expected = model.model_validate_json(text).x
            except pydantic.ValidationError:
                continue
            if not isinstance(expected, float) or math.isfinite(expected):
                found = schema.convert(json.loads(text))["x"]
                assert (found, type(found) is bool) == (expected, type(expected) is bool), text
                compared += 1
    assert compared > 5000


class Card(pydantic.BaseModel):
    kind: Literal["card"] = "card"
    last4: int


class Wire(pydantic.BaseModel):
    kind: Literal["wire"]
    urgent: bool = False


class Payment(pydantic.BaseModel):
    order: int
    currency: str = "USD"
    method: Card | Wire | None = None
    shares: dict[str, float] = {}
    span: tuple[int, bool] | None = None
    parts: list["Payment"] = []


def test_models():
    schema = Schema(Payment.model_json_schema())
    for arguments in [
        {"order": "7", "note": "dropped"},
        {"order": 7, "method": {"last4": "0042", "urgent": 1}, "shares": {"a": "0.5"}},
        {"order": 7, "method": {"kind": "wire", "last4": 1, "urgent": "yes"}, "span": ["1", "no"]},
        {"order": 7, "parts": [{"order": " 8 ", "parts": [{"order": 9.0, "x": 1}]}]},
    ]:
        assert schema.convert(arguments) == Payment(**arguments).model_dump(mode="json")
