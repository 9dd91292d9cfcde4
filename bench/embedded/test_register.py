"""Registering takes time in proportion to the manifest."""

import json

import pytest

from bench.embedded.ratios import OURS, SIDES, Comparison
from bench.samples import cmnd_tools
from toollatch import Latch


def chain(count):
    """Last link first, which is the worst order for a check that makes passes."""
    links = [{"name": f"tool_{i}", "prerequisites": [f"tool_{i - 1}"]} for i in range(1, count)]
    return [*reversed(links), {"name": "tool_0"}]


def keyed(count):
    return [
        tool
        | {
            "undoneBy": [{"tool": f"tool_{(i + 1) % count}", "same": ["id"]}],
            "blockedBy": [{"tool": "tool_1", "same": [f"id_{i % 7}"]}],
            "validFor": "1h",
        }
        for i, tool in enumerate(cmnd_tools(count))
    ]


SHAPES = {"CMND's rules": cmnd_tools, "a chain": chain, "keyed rules": keyed}


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("shape", SHAPES)
def test_register(measure, shape, side):
    count = 10_000 if side == OURS else 1000
    manifest = json.dumps(SHAPES[shape](count))

    def work():
        return Latch(manifest, state="memory").conversation("chat").query().available

    comparison = Comparison(f"Register 10,000, a tool: {shape}", "of 1,000", cost=1.5)
    assert measure(comparison, side, work, operations=count, rounds=4)
