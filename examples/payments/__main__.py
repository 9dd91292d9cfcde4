"""Collects 300 orders from each of two providers that lose requests and answers."""

from contextlib import closing
from pathlib import Path

from examples.payments.agent import try_orders
from examples.payments.provider import Provider
from examples.payments.reconciler import reconcile
from toollatch import Latch

RULES = Path(__file__).with_name("charges.yaml")


def collect(latch: Latch, provider: Provider, orders: list[int]) -> int:
    """Goes on until all are paid, and gives the number of doubts that had to be looked up."""
    looked_up = 0
    while orders := try_orders(latch, provider, orders):
        looked_up += reconcile(latch, provider)
    return looked_up


def main() -> None:
    for name, honours_keys in ("With keys", True), ("Without keys", False):
        with (
            Latch(RULES, state="memory") as latch,
            closing(Provider(":memory:", honours_keys)) as provider,
        ):
            looked_up = collect(latch, provider, list(range(300)))
            charged = provider.charged_orders()
            print(
                f"{name}: {len(charged)} payments for {len(set(charged))} orders, "
                f"and {looked_up} doubts looked up"
            )


if __name__ == "__main__":
    main()
