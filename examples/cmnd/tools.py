"""A CMND-style tool list: the rules in tools.json, each with a `runCmd` that does the work."""

import json
from pathlib import Path
from typing import Any

PRICES = {"kettle": "$24", "teapot": "$18"}

Memory = dict[str, str]  # shared by the tools of one conversation


def product_finder(memory: Memory, product: str) -> str:
    memory["product"] = product
    return f"The {product} costs {PRICES[product]}."


def put_username(memory: Memory, username: str) -> str:
    memory["username"] = username
    return "Saved."


def echo_username(memory: Memory) -> str:
    return f"{memory['username']} is looking at the {memory['product']}."


COMMANDS = {command.__name__: command for command in (product_finder, put_username, echo_username)}
TOOLS: list[dict[str, Any]] = [
    {**tool, "runCmd": COMMANDS[tool["name"]]}
    for tool in json.loads(Path(__file__).with_name("tools.json").read_bytes())["tools"]
]
