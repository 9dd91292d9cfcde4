"""A plain tool loop under toollatch. The model is a script, so it needs no API key."""

import argparse
import json
import sys
import uuid
from typing import Any

from tools import TOOLS, Memory

from toollatch import Client, Conversation, Latch, LatchError, Refused

# What the model asks for, turn by turn. Like a real one, it calls tools that it was not shown.
SCRIPT = [
    ("echo_username", "{}"),
    ("product_finder", '{"product": "kettle"}'),
    ("product_finder", '{ "product" : "kettle" }'),
    ("put_username", '{"username": "Ada"}'),
    ("put_username", '{"username": "Grace"}'),
    ("product_finder", '{"product": "teapot"}'),
    ("echo_username", "{}"),
]
BY_NAME = {tool["name"]: tool for tool in TOOLS}


def run_tool(chat: Conversation, memory: Memory, name: str, arguments: str) -> str:
    """The text that goes back to the model as the tool's result."""
    try:
        with chat.call(name, arguments):
            tool: dict[str, Any] = BY_NAME[name]
            result = tool["runCmd"](memory, **json.loads(arguments))
    except Refused as refusal:
        return f"refused: {refusal}"
    return f"result:  {result} {tool.get('postCallPrompt', '')}".rstrip()


def converse(chat: Conversation) -> None:
    memory: Memory = {}
    shown = None
    for name, arguments in SCRIPT:
        tools = chat.filter(TOOLS)  # what a real loop sends to the model
        if tools != shown:
            shown = tools
            print("Tools:", ", ".join(tool["name"] for tool in tools))
        print(f"  {name} {arguments}")
        print(f"    {run_tool(chat, memory, name, arguments)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--address",
        help="a sidecar that serves tools.json, as `make run` does on 127.0.0.1:50051; "
        "without this, the rules run in this process",
    )
    address = parser.parse_args().address
    try:
        with Client(address) if address else Latch(TOOLS, state="memory") as latch:
            chat = latch.conversation(f"example-{uuid.uuid4()}")
            converse(chat)
            chat.delete()
    except LatchError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
