"""The bank and the shop. They do whatever they are asked, and write it in the ledger."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from tests.simulation.rules import Rules

MINUTE, HOUR, DAY = 60, 3600, 86400

TOTALS = {7: Decimal("50.00"), 8: Decimal("120.50"), 9: Decimal("600.00")}
OPENING_BALANCE = Decimal(100)
PAYEES = (11, 12)
BARRED = (13, 14)
APPROVAL_ABOVE = 200
VOUCHERS = 2  # in a conversation

LOOK_UPS = ("get_order", "get_balance")
ON_ACCOUNT = ("get_balance", "deposit", "withdraw")
MONEY_OUT = ("refund", "wire")


class State(Enum):
    IN_FLIGHT = auto()
    DONE = auto()
    DECLINED = auto()  # it had no effect, and never will


@dataclass(eq=False)
class Request:
    """A call that was allowed, and so was sent to the bank or the shop."""

    id: int
    tool: str
    arguments: dict
    customer: str
    sent: float
    rules: Rules  # of the sidecar that allowed it
    approval: str = ""  # the name of the yes that it was sent under
    state: State = State.IN_FLIGHT
    result: dict | None = None

    def __post_init__(self):
        # As lenient as a web framework: 7, 7.0, "7" and " 07" are all seven.
        numbers = {name: Decimal(str(value)) for name, value in self.arguments.items()}
        self.order = int(numbers.get("order", 0))
        self.payee = int(numbers.get("payee", 0))
        self.amount = numbers.get("amount", Decimal(0))

    def __str__(self):
        return f"{self.tool} #{self.id}"

    def changes(self, look_up):
        """Whether this request bears on what the look-up will answer."""
        if self.tool in LOOK_UPS:
            return False
        if look_up.tool == "get_order":
            return self.order == look_up.order
        return self.tool in ON_ACCOUNT and self.customer == look_up.customer


class Ledger:
    """Requests in the order of their sending. It counts only those that took effect."""

    def __init__(self, requests=()):
        self.requests = list(requests)

    def done(self, *tools, **fields):
        return [
            request
            for request in self.requests
            if request.state is State.DONE
            and request.tool in tools
            and all(getattr(request, name) == value for name, value in fields.items())
        ]

    def total(self, *tools, **fields):
        return sum(request.amount for request in self.done(*tools, **fields))

    def balance(self, customer):
        paid_in = self.total("deposit", customer=customer)
        return OPENING_BALANCE + paid_in - self.total("withdraw", customer=customer)

    def status(self, order):
        if self.done("cancel", order=order):
            return "cancelled"
        return "shipped" if self.done("ship", order=order) else "open"

    def carry_out(self, request):
        request.state = State.DONE
        if request.tool == "get_order":
            total = str(TOTALS[request.order])
            request.result = {"total": total, "status": self.status(request.order)}
        elif request.tool == "get_balance":
            request.result = {"balance": float(self.balance(request.customer))}
        else:
            request.result = {"status": "done"}

    def decline(self, request):
        """A wire is declined in its result. The other tools raise an error."""
        request.state = State.DECLINED
        request.result = {"status": "declined"} if request.tool == "wire" else None
