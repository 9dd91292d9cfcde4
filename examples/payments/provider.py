"""A mock payment provider on a bad line. Its ledger is a SQLite file, which processes can share."""

import random
import sqlite3
from pathlib import Path

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS payments (reference, order_id, customer, amount);
CREATE INDEX IF NOT EXISTS by_reference ON payments (reference);
CREATE TABLE IF NOT EXISTS closed (reference PRIMARY KEY);
"""


class Provider:
    """Each payment has a reference. If the provider `honours_keys`, that is an idempotency key."""

    def __init__(self, ledger: Path | str, honours_keys: bool, loss: float = 0.3) -> None:
        self.honours_keys = honours_keys
        self.loss = loss  # the share of requests that time out, half of them after taking effect
        self.random = random.Random()
        self._db = sqlite3.connect(ledger, timeout=60)
        self._db.executescript(_TABLES)

    def pay(self, reference: str, order: int, customer: str, amount: int) -> dict:
        """Takes the amount, and a fee that the caller cannot foresee."""
        luck = self.random.random()
        if luck < self.loss / 2:
            raise TimeoutError
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self._db.execute("SELECT 1 FROM closed WHERE reference = ?", [reference]).fetchone():
                raise TimeoutError  # it came too late, and nobody waits for its answer
            if not (self.honours_keys and self._find(reference)):
                payment = reference, order, customer, amount + self.random.randrange(3)
                self._db.execute("INSERT INTO payments VALUES (?, ?, ?, ?)", payment)
        if luck < self.loss:
            raise TimeoutError
        return self._find(reference)

    def find_or_close(self, reference: str) -> dict | None:
        """The payment with this reference. If there is none, there now never will be."""
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO closed VALUES (?)", [reference])
        return self._find(reference)

    def charged_orders(self) -> list[int]:
        """An order is there once for each payment."""
        return [order for [order] in self._db.execute("SELECT order_id FROM payments ORDER BY 1")]

    def totals(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT customer, sum(amount) FROM payments GROUP BY 1"))

    def close(self) -> None:
        self._db.close()

    def _find(self, reference: str) -> dict | None:
        found = self._db.execute("SELECT amount FROM payments WHERE reference = ?", [reference])
        return next(({"status": "paid", "amount": amount} for [amount] in found.fetchall()), None)
