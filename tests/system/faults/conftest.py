import os

import pytest

from tests.system.faults.relay import Relay

WITHOUT_THE_COMPARISON = """
from toollatch.store.base import Conflict, Cursor
from toollatch.store.shared.store import SharedStore

def commit(store, changes, sync, conditions=(), compared=SharedStore.commit):
    stored = compared(store, changes, sync)
    for number, change in enumerate(changes):
        while isinstance(stored[number], Conflict):
            _, [page] = store.read({}, [Cursor(change.toolset, change.id, None, change.kind)])
            change.position, change.revision, change.together = page.position, None, False
            [stored[number]] = compared(store, [change], sync)
    return stored

SharedStore.commit = commit
"""


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def state(request, state_of):
    return state_of(request.param)


@pytest.fixture
def relay(shared_url):
    with Relay(shared_url) as relay:
        yield relay


@pytest.fixture
def unprotected(tmp_path):
    """The environment of a sidecar whose store appends to whatever is there by now."""
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_THE_COMPARISON)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path), os.getenv("PYTHONPATH")]))}
