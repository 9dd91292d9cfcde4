"""Planted values, a token and a store's password turn up in no file, log, metric or message."""

import json
import traceback
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.postgres_server import PostgresServer
from tests.support.redis_server import RedisServer
from tests.support.server_process import free_port
from tests.support.sidecar import PATIENCE, Sidecar, eventually, toollatch
from tests.system.faults.caller import TOOLS, addresses
from toollatch import Call, Client, LatchError, Outcome, Reason

VALUE, TOKEN, PASSWORD = (f"planted-{kind}-0123456789abcdef" for kind in ("value", "token", "pass"))
ARGUMENTS = [{"order": VALUE}, {"order": [{VALUE: VALUE}]}, f'{{"order": "{VALUE}', f'"{VALUE}"']
CONTEXT = {"user": VALUE, VALUE: 1}
RESULTS = [{"total": 5, "card": VALUE, "error": False}, {"error": VALUE}, VALUE]

# Rules that read the planted values, and expressions that fail on them in many ways.
PER = ["args.order", "context.user"]
FAILING = [
    *("int(args.order) > 0", "context[args.order + '!'] == 1", "timestamp(context.user) < now"),
    *("duration(args.order) > duration('1s')", "kept.total(args.order).x", "context.user"),
    *("sum([args.order]) > 0", "{args.order: 1, context.user: 2}.size() > 0"),
]
READING = [
    {
        "name": "look",
        "keep": {
            "total": {"key": "size(args.order)", "value": "result.total"},
            "broken": "int(result.card)",
            "each": {"each": "[result.card]", "key": "int(item)"},
        },
        "failsWhen": "result.error",
        "limits": {
            "here": {"max": 99, "per": PER},
            "all": {"max": 99, "per": PER, "scope": "toolset"},
        },
    },
    {"name": "once", "limits": {"once": {"max": 1, "per": PER, "scope": "toolset"}}},
    {"name": "sum", "limits": {"sum": {"max": 1, "sum": "args.order"}}},
    {"name": "ceiling", "limits": {"ceiling": {"max": "context.user"}}},
    *({"name": f"fails_{n}", "require": [each]} for n, each in enumerate(FAILING)),
]
# Rules that take the words of a message and of a result, and arguments from inside others.
MESSAGES = [VALUE, f'Pay "{VALUE} Ltd" at https://{VALUE}.test/, or ask <{VALUE}@x.test>.']
ON_DERIVED = {
    "rerun": "allowedWithDifferentParameters",
    "limits": {"inner": {"max": 2, "per": PER}, "wide": {"per": PER, "scope": "toolset"}},
    "require": ["trusted.known(args.order)", "used.inner(args.order, context.user) < 9"],
}
TRUSTING = [
    {"name": "user", "event": "userMessage", "trust": {"known": "result", "bad": "int(result)"}},
    {"name": "call"},
    {
        "name": "inner",
        "covers": ["call"],
        "argumentsFrom": "json(args.input)",
        "trust": {"known": "[args.order, result]", "bad": "[args.order, context]"},
        **ON_DERIVED,
    },
    {"name": "trial", "covers": ["call"], "mode": "shadow", "argumentsFrom": "json(args.input)"}
    | {"require": FAILING},
]
NAMING = [
    {"name": "look", "keep": {"address": "result.address"}, "show": ["order"]},
    {"name": "pay", "rerun": "disabled", "keepResult": True},
]


class Store(NamedTuple):
    state: str
    files: object  # gives all the bytes that the store has on disk
    rewrite: object = lambda: None  # what the manual says makes a server drop erased bytes
    server: object = None


def contents(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def store(request, tmp_path):
    if request.param == "sqlite":
        yield Store(tmp_path / "store/state.db", lambda: contents(tmp_path / "store"))
    elif request.param == "redis":
        with RedisServer("--rdbcompression", "no", password=PASSWORD) as server:

            def rewrite():
                server.client().bgrewriteaof()
                eventually(lambda: not server.client().info()["aof_rewrite_in_progress"])

            yield Store(server.url, lambda: contents(server.folder), rewrite, server)
    else:
        with PostgresServer() as server:

            def tables_and_log():
                server.sql("CHECKPOINT")
                return contents(server.folder / "data/base") + (server.folder / "log").read_bytes()

            url = f"{server.url}?password={PASSWORD}"
            yield Store(url, tables_and_log, lambda: server.sql("VACUUM FULL toollatch.entries"))


def failure_of(action, *arguments):
    with pytest.raises(LatchError) as raised:
        action(*arguments)
    return "".join(traceback.format_exception(raised.value))


def trust_and_dispatch(chat):
    for text in MESSAGES:
        yield chat.record(Call("user"), result=text, request_id=text)
    inputs = [each if isinstance(each, str) else json.dumps(each) for each in ARGUMENTS]
    calls = [Call("call", {"input": text}) for text in inputs]
    verdicts = chat.admit_all([*calls, calls[0]])
    assert [verdict.rule for verdict in verdicts] == [
        *("trial.require[0]", "inner.require[0]"),
        *("inner.argumentsFrom", "inner.argumentsFrom", "inner.rerun"),
    ]
    yield verdicts
    yield chat.record(verdicts[0].run, result=VALUE, arguments={"input": inputs[0]})
    yield [chat.record(call, result=VALUE) for call in calls]
    yield chat.fork(f"{chat.id}, forked").admit_all(calls)


def use(address):
    """Everything that a client is told, right and wrong."""
    with Client(address, token=TOKEN, timeout=PATIENCE) as client:
        client.register([*TOOLS, *READING, *TRUSTING])
        chat = client.conversation(address, context=CONTEXT)
        for result in RESULTS:
            yield chat.record(
                chat.admit("look", ARGUMENTS[0]).run, result=result, arguments=ARGUMENTS[0]
            )
        for arguments in ARGUMENTS:
            tools = ["pay", "pay", "receipt", "x", "once", *(tool["name"] for tool in READING)]
            yield chat.admit_all([Call(tool, arguments) for tool in tools])
            for tool in ("receipt", "look", "sum", "fails_0"):
                yield chat.record(Call(tool, arguments), result=VALUE)
            yield failure_of(chat.record, Call("unknown", arguments))
        yield from trust_and_dispatch(chat)
        yield chat.query(explain=True).hidden, chat.history()
        try:
            yield chat.admit("once", ARGUMENTS[0], context=f'{{"user": "{VALUE}')
        except LatchError as error:
            yield traceback.format_exception(error)
    with Client(address, token=f"{TOKEN}-wrong", timeout=PATIENCE) as client:
        yield failure_of(client.describe)


def change_the_password(server, sidecar):
    url, server.password = server.url, "changed"
    server.restart()
    with Client(sidecar.address, token=TOKEN, timeout=1) as client:
        yield failure_of(client.conversation("c").query)
    sidecar.wait_for_log("invalid username-password")
    refusal = toollatch("serve", "--listen", "127.0.0.1:0", "--state", url).stderr
    assert "invalid username-password" in refusal
    yield refusal


def test_nothing_planted_is_found(store, tmp_path):
    metrics_address = f"127.0.0.1:{free_port()}"
    options = ["--log-level", "debug", "--decision-log", tmp_path / "decisions"]
    options += ["--metrics-listen", metrics_address]
    with Sidecar(*options, state=store.state, env={"TOOLLATCH_TOKEN": TOKEN}) as sidecar:
        told = [answer for address in addresses(sidecar) for answer in use(address)]
        opener = build_opener(ProxyHandler({}))
        opener.addheaders = [("Authorization", f"Bearer {TOKEN}")]
        metrics = opener.open(f"http://{metrics_address}/metrics", timeout=PATIENCE).read()
        if store.server:
            told += change_the_password(store.server, sidecar)
    places = {
        "store": store.files(),
        "decisions": (tmp_path / "decisions").read_bytes(),
        "metrics": metrics,
        "answers": repr(told).encode(),
    }
    assert all(b"receipt" in text for text in places.values())
    assert all(reason in metrics for reason in (b"CONDITION_FAILED", b"LIMIT_REACHED"))
    places["log"] = sidecar.log.encode()
    assert [place for place, text in places.items() if b"planted-" in text] == []


def test_what_the_rules_name_is_stored_until_delete(store):
    named = [b"named-to-keep", b"named-to-show", b"named-as-result"]
    with Sidecar(state=store.state) as sidecar, Client(sidecar.address, timeout=PATIENCE) as client:
        client.register(NAMING)
        chat = client.conversation("c")
        arguments = {"order": "named-to-show", "other": VALUE}
        chat.record(Call("look", arguments), result={"address": "named-to-keep", "other": VALUE})
        chat.record(chat.admit("pay").run, Outcome.SUCCEEDED, result="named-as-result")
        client.conversation("neighbour").record(Call("pay"), result="stays-as-it-is")
        again = chat.admit("pay")
        assert (again.reason, again.result) == (Reason.RUN_LIMIT, "named-as-result")
        stored = store.files()
        assert [value in stored for value in (*named, b"planted-")] == [True, True, True, False]

        chat.delete()
        store.rewrite()
        eventually(lambda: not any(map(store.files().__contains__, named)))
        assert b"stays-as-it-is" in store.files()
        assert chat.admit("pay").result is None
    assert "named-" not in sidecar.log
