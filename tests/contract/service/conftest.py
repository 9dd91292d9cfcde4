import itertools
import resource

import pytest

from tests.contract.service.stub import Stub
from tests.support.sidecar import PORTS, Sidecar

MEMORY_CAP = 1 << 30
TOOLS = """
- {name: find, rerun: allowedWithDifferentParameters}
- {name: pay, rerun: disabled}
- {name: receipt, prerequisites: [pay]}
"""
_numbers = itertools.count()


@pytest.fixture(scope="session")
def capped_sidecar(tmp_path_factory):
    with Sidecar(state=tmp_path_factory.mktemp("service") / "state.db") as sidecar:
        if hasattr(resource, "prlimit"):  # Linux
            resource.prlimit(sidecar.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield sidecar
        assert sidecar.process.poll() is None
        assert "Traceback" not in sidecar.log


@pytest.fixture
def open_stub(capped_sidecar):
    """Opens stubs that share a new toolset, with TOOLS in it."""
    toolset = f"toolset-{next(_numbers)}"
    stubs = []

    def on(port):
        stubs.append(Stub(getattr(capped_sidecar, port), toolset))
        stubs[-1].Register(manifest=TOOLS)
        return stubs[-1]

    yield on
    for stub in stubs:
        stub.channel.close()


@pytest.fixture(params=PORTS)
def stub(request, open_stub):
    return open_stub(request.param)
