"""Replies in the words of the TypeScript SDK 1.32 and 2.6, the Python SDK 2.4 and FastMCP 4.2.

The TypeScript package is tested on the same file.
"""

import json
from pathlib import Path

import pytest

from toollatch import Outcome
from toollatch.outcomes.mcp import ending_of

CASES = json.loads(Path(__file__).with_name("mcp-replies.json").read_text())


def named(ending):
    return "error" if ending.tool_error else Outcome(ending.outcome).name.lower()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["ending"])
def test_a_reply_proves_only_what_it_says_of_this_tool(case):
    assert named(ending_of(case["tool"], case["reply"])) == case["ending"]
    assert named(ending_of(case["tool"], case["reply"], resumed=True)) != "failed"
