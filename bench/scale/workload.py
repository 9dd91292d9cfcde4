"""The conversations that the scale benchmarks make, and how memory is read."""

import os
import subprocess

from toollatch import Call, Outcome
from toollatch.core._core import Admit, Record

GROUP = 1000  # conversations in one batch

TOOLS = [
    {"name": "sign_in", "rerun": "disabled"},
    {"name": "get_order", "prerequisites": ["sign_in"]},
    {
        "name": "refund",
        "prerequisites": [{"tool": "get_order", "same": ["order"]}],
        "rerun": "allowedWithDifferentParameters",
    },
    *({"name": f"tool_{number}"} for number in range(61)),
]
_STEPS = ["sign_in", *["get_order", "refund"] * 4, "tool_0"]


def name_of(number):
    """As long as a UUID, and as scattered."""
    return f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:036x}"


def groups(conversations):
    for start in range(0, conversations, GROUP):
        yield [name_of(number) for number in range(start, min(start + GROUP, conversations))]


def converse(latch, names, runs):
    """Admits and records up to ten runs in each conversation, with two arguments a run."""
    for step, tool in enumerate(_STEPS[:runs]):
        calls = [Call(tool, {"order": (step + 1) // 2, "customer": "ann"})]
        verdicts = latch.batch(Admit("", name, calls, os.urandom(16).hex()) for name in names)
        recorded = latch.batch(
            Record("", name, verdict.run, Outcome.SUCCEEDED)
            for name, [verdict] in zip(names, verdicts, strict=True)
        )
        assert all(answer.run for answer in recorded)


def resident_bytes(pid=None):
    return 1024 * int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid or os.getpid())]))
