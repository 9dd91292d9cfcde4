"""A planted argument value, token and store password turn up in no file, log or error."""

import traceback

import pytest

from tests.support.redis_server import RedisServer
from tests.support.sidecar import PATIENCE, Sidecar, toollatch
from tests.system.faults.caller import TOOLS, addresses
from toollatch import Call, Client, LatchError

VALUE, TOKEN, PASSWORD = (f"planted-{kind}-0123456789abcdef" for kind in ("value", "token", "pass"))
ARGUMENTS = [{"order": VALUE}, {"order": [{VALUE: VALUE}]}, f'{{"order": "{VALUE}', f'"{VALUE}"']


def failure_of(action, *arguments):
    with pytest.raises(LatchError) as raised:
        action(*arguments)
    return "".join(traceback.format_exception(raised.value))


def use(address):
    """Everything that a client is told, right and wrong."""
    with Client(address, token=TOKEN, timeout=PATIENCE) as client:
        client.register(TOOLS)
        chat = client.conversation(address)
        for arguments in ARGUMENTS:
            yield chat.admit_all([Call(tool, arguments) for tool in ("pay", "pay", "receipt", "x")])
            yield chat.record(Call("receipt", arguments))
            yield failure_of(chat.record, Call("unknown", arguments))
        yield chat.query(explain=True).hidden, chat.history()
    with Client(address, token=f"{TOKEN}-wrong", timeout=PATIENCE) as client:
        yield failure_of(client.describe)


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_nothing_planted_is_found(store, tmp_path, request):
    state, folders, server = tmp_path / "state.db", [tmp_path], None
    if store == "redis":
        server = RedisServer(password=PASSWORD).start()
        request.addfinalizer(server.__exit__)
        state, folders = server.url, [tmp_path, server.folder]
    options = ["--log-level", "debug", "--decision-log", tmp_path / "decisions"]
    with Sidecar(*options, state=state, env={"TOOLLATCH_TOKEN": TOKEN}) as sidecar:
        told = [answer for address in addresses(sidecar) for answer in use(address)]
        if server:
            server.password = "changed"
            server.restart()
            with Client(sidecar.address, token=TOKEN, timeout=1) as client:
                told.append(failure_of(client.conversation("c").query))
            sidecar.wait_for_log("invalid username-password")
            told.append(toollatch("serve", "--listen", "127.0.0.1:0", "--state", state).stderr)
            assert "invalid username-password" in told[-1]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files if path.name != "decisions")
    assert b"receipt" in stored
    for text in (stored, (tmp_path / "decisions").read_bytes(), f"{told}{sidecar.log}".encode()):
        assert b"planted-" not in text
