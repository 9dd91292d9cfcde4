"""What a schema adds to a fingerprint, and what expressions cost beside the CEL library alone."""

import json

import msgspec
import pytest
from cel_expr_python import cel

from bench.embedded.ratios import OURS, SIDES, Comparison
from bench.samples import cmnd_tools
from toollatch import Latch
from toollatch.core._core import Fingerprinter
from toollatch.values._values import Schema

CONDITIONS = ["args.amount <= 500", "args.currency in ['USD', 'EUR']"]
CALLS = [  # of 150 bytes, with no text that would give them a loose form
    json.dumps(
        {
            "order_id": f"#W{order:07}",
            "amount": 120.5,
            "currency": "USD",
            "reason": "it is no longer needed",
            "items": ["#151293680", "#9839014"],
            "notify": True,
        }
    )
    for order in range(200)
]


@pytest.mark.parametrize("side", SIDES)
def test_admit_with_two_conditions(measure, side):
    tools = [*cmnd_tools(63), {"name": "refund", "require": CONDITIONS}]
    chat = Latch(tools, state="memory").conversation("chat")
    library = cel.NewEnv(variables={"args": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)})
    first, second = map(library.compile, CONDITIONS)
    decode = msgspec.json.Decoder().decode

    def ours():
        for text in CALLS:
            verdict = chat.admit("refund", text)
        return verdict.allowed

    def theirs():
        for text in CALLS:
            variables = library.Activation({"args": decode(text)})
            allowed = first.eval(variables).value() is second.eval(variables).value() is True
        return allowed

    comparison = Comparison("Admit with two conditions, 150 B", "the CEL library alone", cost=1.5)
    work = ours if side == OURS else theirs
    assert measure(comparison, side, work, operations=len(CALLS), setup=chat.delete, rounds=100)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("default", [False, True])
def test_fingerprint_with_a_schema(measure, default, side):
    """The calls fit the schema. With a default to fill in, each also has a second form."""
    text = {"type": "string"}
    properties = dict.fromkeys(["order_id", "currency", "reason"], text) | {
        "amount": {"type": "number"},
        "items": {"type": "array", "items": text},
        "notify": {"type": "boolean"},
        "speed": text | {"default": "normal"} if default else text,
    }
    schema = Schema({"type": "object", "properties": properties}) if side == OURS else None
    arguments = Fingerprinter(1)

    def work():
        for call in CALLS:
            problem = arguments.read(call, schema)
        return problem is None

    name = f"fingerprint with a schema{' and a default' * default}, 150 B"
    comparison = Comparison(name, "no schema", cost=1.3)
    assert measure(comparison, side, work, operations=len(CALLS), rounds=300)
