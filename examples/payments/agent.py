"""Collects orders. Like a model, it simply calls again until an order is paid.

It keeps no state of its own, so it can be killed at any point and started again:

    python -m examples.payments.agent ADDRESS LEDGER FIRST_ORDER LAST_ORDER
"""

import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from examples.payments.provider import Provider
from toollatch import Client, Latch, Outcome, Refused, Unavailable, current_run


def try_orders(latch: Latch | Client, provider: Provider, orders: Iterable[int]) -> list[int]:
    """Tries each order once, and gives those that are not known to be paid."""
    unpaid = []
    for order in orders:
        with suppress(Refused, TimeoutError, Unavailable):
            if _collect(latch, provider, order):
                continue
        unpaid.append(order)
    return unpaid


def _collect(latch: Latch | Client, provider: Provider, order: int) -> bool:
    customer, amount = f"customer-{order % 100}", 5 + order % 7
    chat = latch.conversation(f"order-{order}", context={"customer": customer})
    if any(run.outcome == Outcome.SUCCEEDED for run in chat.history()):
        return True
    tool = "charge" if provider.honours_keys else "debit"
    with chat.call(tool, {"order": order, "amount": amount}) as guard:
        guard.result = provider.pay(current_run().key, order, customer, amount)
    return guard.recorded is not None


def main(address: str, ledger: str, first: str, last: str) -> None:
    provider, orders = Provider(ledger, honours_keys=True), range(int(first), int(last) + 1)
    with Client(address) as client:
        while orders := try_orders(client, provider, orders):
            time.sleep(0.2)


if __name__ == "__main__":
    main(*sys.argv[1:])
