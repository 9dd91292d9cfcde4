"""Ends the doubts of a provider that takes no idempotency keys. Run it every minute or so."""

from contextlib import suppress

from examples.payments.provider import Provider
from toollatch import Client, FailedPrecondition, Latch, Outcome


def reconcile(latch: Latch | Client, bank: Provider) -> int:
    """Gives the number of debits that were in doubt. A `Client` needs the operator's token."""
    doubts = [doubt for doubt in latch.doubts() if doubt.tool == "debit"]
    for doubt in doubts:
        # A payment that is merely missing may still be on its way, so the bank must close it too.
        payment = bank.find_or_close(doubt.key)
        run, signed = (doubt.conversation, doubt.run), {"by": "reconciler", "note": "Looked up"}
        with suppress(FailedPrecondition):  # a late report, or another reconciler, came first
            if payment:
                latch.settle(*run, Outcome.SUCCEEDED, result=payment, **signed)  # `actual` reads it
            else:
                latch.settle(*run, Outcome.FAILED, **signed)
    return len(doubts)
