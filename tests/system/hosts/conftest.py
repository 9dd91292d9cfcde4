import itertools
import json

import pytest

from tests.support.sidecar import Sidecar
from toollatch import Client

_numbers = itertools.count()


@pytest.fixture(scope="module")
def sidecar():
    with Sidecar() as running:
        yield running


@pytest.fixture
def register(sidecar):
    """Registers tools as a toolset of the test's own, and gives a client of it."""
    with Client(sidecar.address, toolset=f"toolset-{next(_numbers)}", timeout=60) as client:

        def registered(tools):
            client.register(tools if not isinstance(tools, dict) else json.dumps(tools))
            return client

        yield registered
