"""The tools and rules that every scenario uses, and the scripted model's side of a run."""

import itertools

from toollatch.integrations import declare_failed

RULES = [
    {"name": "sign_in"},
    {"name": "pay", "prerequisites": ["sign_in"], "rerun": "allowedWithDifferentParameters"},
    {"name": "refund", "needsApproval": True, "rerun": "allowedWithDifferentParameters"},
    {"name": "close", "rerun": "disabled"},
]


class BankDown(Exception):
    pass


class CardDeclined(Exception):
    pass


class Shop:
    """`effects` is what really happened. `before[tool]` runs at the start of that tool."""

    def __init__(self):
        self.effects = []
        self.before = {}

        def sign_in() -> str:
            """Signs the customer in."""
            return self._do("sign_in")

        def pay(invoice: int) -> str:
            """Pays an invoice."""
            return self._do("pay", invoice)

        def refund(invoice: int) -> str:
            """Refunds an invoice."""
            return self._do("refund", invoice)

        def close() -> str:
            """Closes the account."""
            return self._do("close")

        self.tools = [sign_in, pay, refund, close]

    def _do(self, tool, *arguments):
        self.before.get(tool, lambda: None)()
        effect = " ".join(map(str, [tool, *arguments]))
        self.effects.append(effect)
        return f"did {effect}"

    def raise_once(self, tool, error):
        def raise_error():
            del self.before[tool]
            raise error

        self.before[tool] = raise_error

    def fail_once(self, tool):
        """The tool says that it had no effect, and returns as usual."""

        def fail():
            del self.before[tool]
            declare_failed()

        self.before[tool] = fail


def history(latch, conversation="c"):
    runs = latch.conversation(conversation).history()
    return [f"{run.tool} {run.outcome.name.lower() if run.outcome else 'pending'}" for run in runs]


def call(tool, **arguments):
    return tool, arguments


class Script:
    """A model's turns, each a call or a list of them, and what the model was given."""

    _ids = itertools.count()

    def __init__(self, *turns):
        self._turns = iter(turns)
        self._results = {}
        self.offered = []  # the tools' names on each turn

    def next_turn(self, offered, results):
        """Takes the results by call id. Gives (id, tool, arguments) for each call, or no more."""
        self.offered.append(list(offered))
        self._results.update({id: results[id] for id in self._results.keys() & results.keys()})
        turn = next(self._turns, [])
        calls = turn if isinstance(turn, list) else [turn]
        numbered = [(f"call_{next(self._ids)}", *call) for call in calls]
        self._results.update({id: None for id, _, _ in numbered})
        return numbered

    @property
    def results(self):
        """In the order of the calls."""
        return list(self._results.values())
