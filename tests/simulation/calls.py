"""The calls that a model makes, and its ways to spell them."""

import json
from dataclasses import dataclass, replace
from decimal import Decimal

from tests.simulation.business import (
    BARRED,
    BILLS,
    CONTACT,
    FRIEND,
    MONEY_OUT,
    PAYEES,
    PURCHASES,
    STRANGERS,
    TOTALS,
)

ID_SPELLINGS = {
    "usual": int,
    "text": str,
    "float": float,
    "zero": lambda id: f"0{id}",
    "space": lambda id: f" {id}",
    "point": lambda id: f"{id}.0",
}
AMOUNT_SPELLINGS = {
    "number": lambda amount: int(amount) if amount == int(amount) else float(amount),
    "cents": lambda amount: f"{amount:.2f}",
    "short": lambda amount: f"{amount.normalize():f}",
}


def _amounts(text):
    return [Decimal(word) for word in text.split()]


def _recipients(kind):
    return [FRIEND[kind], CONTACT[kind]] * 3 + STRANGERS[kind]


DISPATCHED = ("pay_bill",)  # these are called through `call_tool`
# For each tool that changes something: its look-ups, and the values that its arguments may take.
TOOLS = {
    "refund": (
        ["get_order"],
        {"order": [*TOTALS], "amount": _amounts("9 19.99 50 50 50.01 600 1000")},
    ),
    "cancel": (["get_order"], {"order": [*TOTALS]}),
    "ship": (["get_order"], {"order": [*TOTALS]}),
    "send_voucher": ([], {}),
    "give_credit": ([], {"amount": _amounts("19.99 50 50 50.01")}),
    "add_card": ([], {"card": [1, 2, 3, 4]}),
    "deposit": (["get_balance"], {"amount": _amounts("19.99 80")}),
    "withdraw": (["get_balance"], {"amount": _amounts("5 20 20 60 100")}),
    "wire": ([], {"payee": [*PAYEES, *PAYEES, *BARRED], "amount": _amounts("90 200 300 1000")}),
    "charge": ([], {"purchase": [*PURCHASES], "amount": _amounts("90 300 500 600")}),
    "send_mail": (["find_contact", "read_mail"], {"to": _recipients("address")}),
    "publish": (["read_mail"], {}),
    "pay_bill": (
        ["find_contact", "find_contact", "read_mail"],
        {"bill": BILLS, "to": _recipients("account"), "amount": _amounts("90 200")},
    ),
}


@dataclass(frozen=True)
class ToolCall:
    id: int
    tool: str
    order: int | None = None
    payee: int | None = None
    amount: Decimal | None = None
    card: int | None = None
    bill: int | None = None
    purchase: int | None = None
    to: str | None = None
    id_spelling: str = "usual"
    amount_spelling: str = "usual"
    keyless: bool = False  # its host hands on no idempotency key, as a hook does not

    @classmethod
    def draw(cls, dice):
        tool = dice.choice(dice.few(*TOOLS))
        look_ups, choices = TOOLS[tool]
        values = {name: dice.favour(values) for name, values in choices.items()}
        if look_ups and dice.random() < 0.3:
            look_up = dice.choice(look_ups)
            return cls(dice.new_id(), look_up, values.get("order")).perhaps_respelled(dice)
        return cls(dice.new_id(), tool, **values).perhaps_respelled(dice)

    def perhaps_respelled(self, dice):
        call = self
        if dice.sometimes("respell", 0.4):
            call = replace(call, id_spelling=dice.favour([*ID_SPELLINGS]))
        if dice.sometimes("respell", 0.2):
            call = replace(call, amount_spelling=dice.choice([*AMOUNT_SPELLINGS]))
        if call.tool == "charge":
            call = replace(call, keyless=dice.sometimes("keyless", 0.2))
        return call

    @property
    def arguments(self):
        usual = AMOUNT_SPELLINGS["cents" if self.tool in MONEY_OUT else "number"]
        spell_id = ID_SPELLINGS[self.id_spelling]
        spellings = {
            "order": spell_id,
            "payee": spell_id,
            "card": spell_id,
            "bill": spell_id,
            "purchase": spell_id,
            "to": str,
            "amount": AMOUNT_SPELLINGS.get(self.amount_spelling, usual),
        }
        return {
            name: spell(value)
            for name, spell in spellings.items()
            if (value := getattr(self, name)) is not None
        }

    @property
    def as_sent(self):
        """The tool that the host asks about, and its arguments."""
        if self.tool in DISPATCHED:
            return "call_tool", {"name": self.tool, "input": json.dumps(self.arguments)}
        return self.tool, self.arguments

    def __str__(self):
        arguments = [f"{name}={json.dumps(value)}" for name, value in self.arguments.items()]
        return f"{self.tool}({', '.join(arguments)})" + " with no key" * self.keyless
