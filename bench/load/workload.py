"""A toolset, conversations in varied states, and answers worked out without toollatch."""

import json
import random
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice, product
from typing import Any, Final

from bench.load.script import (
    CONVERSATION_BLANK,
    KEY_BLANK,
    SERIAL_BLANK,
    Script,
    Templates,
    WrongAnswer,
)

DISABLED: Final = "disabled"
DIFFERENT: Final = "allowedWithDifferentParameters"

# The tool that the load calls. No rule names it, so its runs never change what Query should say.
SEND: Final = "send_message"
# Every history starts with the first call. The second is the same call, spelled another way.
FIRST_ARGUMENTS: Final = '{"to": "ada@example.com", "copies": 1}'
REPEATED_ARGUMENTS: Final = '{"copies":1.0,"to":"\\u0061da@example.com"}'
REQUEST_ID: Final = f"0123456789abcdef{SERIAL_BLANK}"

# With a budget, each account's calls of SEND may add up to this, across all conversations.
BUDGET: Final = 10**12
_LIMIT: Final = {"max": BUDGET, "sum": "args.amount", "per": ["args.account"], "scope": "toolset"}

MOST_HISTORIES: Final = 1000
MOST_RUNS: Final = 12

_VERBS = ("get", "list", "create", "update", "cancel", "approve", "export", "search")
_NOUNS = ("order", "invoice", "customer", "ticket", "payment", "shipment", "refund", "report")


@dataclass(frozen=True)
class Tool:
    name: str
    prerequisites: tuple[str, ...]
    rerun: str


class Workload:
    """The same for the same sizes, except that no two share a conversation id."""

    def __init__(
        self,
        tools: int = 64,
        conversations: int = 100_000,
        argument_bytes: int = 150,
        budget_keys: int = 0,
    ):
        chance = random.Random(tools)
        self.toolset = f"toollatch-load-{tools}"
        self.conversations = conversations
        self.budget_keys = budget_keys
        self.conversation_template = f"load-{secrets.token_hex(4)}-{CONVERSATION_BLANK}"
        self.tools = _make_tools(tools, chance)
        self.arguments_template = _make_arguments(argument_bytes, bool(budget_keys))
        self.histories = [
            self._make_history(chance) for _ in range(min(conversations, MOST_HISTORIES))
        ]
        self.listings = [self.available({tool for tool, _ in runs}) for runs in self.histories]

    @property
    def manifest(self) -> str:
        tools: list[dict[str, Any]] = [dict(vars(tool)) for tool in self.tools]
        if self.budget_keys:
            tools[-1]["limits"] = {"budget": _LIMIT}
        return json.dumps(tools)

    def conversation(self, number: int) -> str:
        return self.conversation_template.replace(CONVERSATION_BLANK, f"{number:08x}")

    def script(
        self,
        templates: Templates,
        check_query: Callable[[int, bytes], None],
        check_repeat: Callable[[bytes], None],
    ) -> Script:
        histories = len(self.histories)
        return Script(
            templates, self.conversations, histories, check_query, check_repeat, self.budget_keys
        )

    def check_listing(self, history: int, available: list[str]) -> None:
        right = self.listings[history]
        if available != right:
            differing = sorted(set(available) ^ set(right)) or "the order"
            raise WrongAnswer(f"Query was wrong about {differing}")

    def available(self, ran: set[str]) -> list[str]:
        return [
            tool.name
            for tool in self.tools
            if ran.issuperset(tool.prerequisites)
            and not (tool.rerun == DISABLED and tool.name in ran)
        ]

    def _make_history(self, chance: random.Random) -> list[tuple[str, str]]:
        """Calls that succeeded, as (tool, arguments)."""
        runs = [(SEND, FIRST_ARGUMENTS)]
        for number in range(chance.randrange(MOST_RUNS)):
            tool = chance.choice(self.available({tool for tool, _ in runs}))
            runs.append((tool, f'{{"id": {number}}}'))
        if self.budget_keys:
            return [
                (tool, f'{text[:-1]}, "account": "early", "amount": 1}}') for tool, text in runs
            ]
        return runs


def _make_tools(count: int, chance: random.Random) -> list[Tool]:
    """Half of the tools have prerequisites, a quarter run once, and a quarter once a call."""
    tools: list[Tool] = []
    for number, (verb, noun) in enumerate(islice(cycle(product(_VERBS, _NOUNS)), count - 1)):
        earlier = [tool.name for tool in tools[-16:]]
        wanted = min(len(earlier), chance.choice((0, 0, 1, 2)))
        rerun = chance.choice(("allowed", "allowed", DISABLED, DIFFERENT))
        tools.append(Tool(f"{verb}_{noun}_{number}", tuple(chance.sample(earlier, wanted)), rerun))
    return [*tools, Tool(SEND, (), DIFFERENT)]


def _make_arguments(size: int, budgeted: bool) -> str:
    """JSON of `size` bytes, or of the least it can be. A large one is half records, half prose."""
    line = {"sku": "A-1042", "quantity": 2, "price": 19.95, "gift": False}
    arguments: dict[str, Any] = {
        "to": "grace@example.com",
        "reference": SERIAL_BLANK,
        "priority": 2,
        "lines": [line] * (size // 2 // len(json.dumps(line))) if size > 200 else [1042, 7],
        "body": "",
    }
    if budgeted:
        del arguments["priority"]
        arguments |= {"account": KEY_BLANK, "amount": 25}
    room = max(0, size - len(json.dumps(arguments)))
    arguments["body"] = "".join(islice(cycle("Your order has left our warehouse. "), room))
    return json.dumps(arguments)
