"""The payment example's agents and their sidecars are killed, and the provider loses answers.

`ORDERS=10000` makes it the full run.
"""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from examples.payments.__main__ import RULES
from examples.payments.provider import Provider
from tests.support.sidecar import PATIENCE, Sidecar, environment, toollatch
from toollatch import Client

ORDERS = int(os.environ.get("ORDERS", "600"))
ORDERS_BETWEEN_KILLS = 100
TOKEN = "the-operators-own-token"


class Agent:
    def __init__(self, *arguments):
        self._command = [sys.executable, "-m", "examples.payments.agent", *map(str, arguments)]
        self.start()

    def start(self):
        root = Path(__file__).parents[3]
        self.process = subprocess.Popen(self._command, cwd=root, env=environment())

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.mark.timeout(180 + ORDERS // 5)
def test_each_order_is_charged_once_and_none_needs_a_person(state, tmp_path):
    rules, ledger = tmp_path / "charges.yaml", tmp_path / "ledger.db"
    rules.write_text(RULES.read_text().replace("lease: 1m", "lease: 1s"))
    with ExitStack() as stack:
        provider = stack.enter_context(closing(Provider(ledger, honours_keys=True)))
        sidecars = [
            stack.enter_context(
                Sidecar(rules, state=state, env={"TOOLLATCH_OPERATOR_TOKEN": TOKEN})
            )
            for _ in range(2 if "://" in state else 1)
        ]
        # Two agents race for each order, through different sidecars where there are two.
        agents = []
        for first, last in (0, ORDERS // 2 - 1), (ORDERS // 2, ORDERS - 1):
            for sidecar in sidecars[0], sidecars[-1]:
                agents.append(Agent(sidecar.address, ledger, first, last))
                stack.callback(agents[-1].kill)

        kills = kill_until_done(agents, sidecars, provider)

        print(f"{ORDERS} orders, {kills} kills")
        assert [agent.process.returncode for agent in agents] == [0] * len(agents)
        assert kills >= 2
        assert provider.charged_orders() == list(range(ORDERS))
        with Client(sidecars[0].address, token=TOKEN, timeout=PATIENCE) as operator:
            assert operator.doubts() == []
        assert budgets(sidecars[0]) == sorted(provider.totals().values())


def kill_until_done(agents, sidecars, provider):
    """Kills an agent and a sidecar by turns, while payments are being made."""
    dice, kills, charged, progressed = random.Random(0), 0, 0, time.monotonic()
    while running := [agent for agent in agents if agent.process.poll() is None]:
        assert time.monotonic() - progressed < PATIENCE, f"stuck after {charged} payments"
        time.sleep(dice.random() / 50)
        if (now := len(provider.charged_orders())) >= charged + ORDERS_BETWEEN_KILLS:
            victim = dice.choice(sidecars if kills % 2 else running)
            victim.kill()
            victim.start()
            kills, charged, progressed = kills + 1, now, time.monotonic()
    return kills


def budgets(sidecar):
    settings = {"TOOLLATCH_ADDRESS": sidecar.address, "TOOLLATCH_TOKEN": TOKEN}
    listed = toollatch("usage", "payment.daily", "--limit", 1000, "--json", env=settings)
    return sorted(int(count["used"]) for count in json.loads(listed.stdout)["counts"])
