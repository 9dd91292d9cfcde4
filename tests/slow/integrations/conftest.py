import pytest

from tests.slow.integrations.shop import RULES, Shop, history
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import AsyncClient, Client, Latch


@pytest.fixture(scope="session")
def sidecar():
    with Sidecar() as sidecar:
        yield sidecar


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def latch():
    with Latch(RULES, state="memory") as latch:
        yield latch


class Setting:
    """The `latch` to give an adapter, and a blocking `admin` on the same state for the test."""

    def __init__(self, latch, admin):
        self.latch = latch
        self.admin = admin
        admin.register(RULES)

    def history(self, conversation="c"):
        return history(self.admin, conversation)


@pytest.fixture(params=["AsyncClient", "Client", "memory", "sqlite"])
async def setting(request, sidecar, tmp_path):
    if not request.param.endswith("Client"):
        with Latch(state="memory" if request.param == "memory" else tmp_path / "state.db") as latch:
            yield Setting(latch, latch)
        return
    options = {"toolset": request.node.name, "timeout": PATIENCE}
    with Client(sidecar.address, **options) as admin, Client(sidecar.address, **options) as client:
        async with AsyncClient(sidecar.address, **options) as async_client:
            yield Setting(client if request.param == "Client" else async_client, admin)
