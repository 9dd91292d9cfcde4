"""The payment example, against its providers' ledgers."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from examples.payments.__main__ import RULES, collect
from examples.payments.provider import Provider
from tests.support.sidecar import PATIENCE, Sidecar, toollatch
from tests.system.docs.pages import ROOT
from toollatch import Client

TOKEN = "the-operators-own-token"
ORDERS = [*range(10), *range(100, 110), *range(200, 210)]  # three for each of ten customers


@pytest.mark.parametrize("store", ["memory", "sqlite", "redis", "postgres"])
def test_the_reconciler_leaves_no_doubt_and_every_budget_equals_the_ledger(state_of, store):
    settings = {"TOOLLATCH_OPERATOR_TOKEN": TOKEN}
    with (
        Sidecar(RULES, state=state_of(store), env=settings) as sidecar,
        Client(sidecar.address, token=TOKEN, timeout=PATIENCE) as client,
        closing(Provider(":memory:", honours_keys=False, loss=0.6)) as bank,
    ):
        bank.random.seed(0)
        assert collect(client, bank, ORDERS) > 10
        assert bank.charged_orders() == ORDERS
        assert client.doubts() == []
        settings = {"TOOLLATCH_ADDRESS": sidecar.address, "TOOLLATCH_TOKEN": TOKEN}
        counts = json.loads(toollatch("usage", "payment.daily", "--json", env=settings).stdout)
        used = sorted(int(count["used"]) for count in counts["counts"])
        assert used == sorted(bank.totals().values())


def test_the_example_runs():
    command = [sys.executable, "-m", "examples.payments"]
    with_keys, without = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert with_keys == "With keys: 300 payments for 300 orders, and 0 doubts looked up"
    assert without.startswith("Without keys: 300 payments for 300 orders")
