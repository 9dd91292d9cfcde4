"""Events from a real sidecar: to a webhook, to `toollatch watch`, and as gauges."""

import json
import subprocess
import threading
import time

import pytest

from tests.support.sidecar import TOOLLATCH, Sidecar, environment, eventually, toollatch
from tests.support.webhook import ENVIRONMENT, SECRET, Receiver
from tests.system.server.helpers import exchange, refusal_to_start, scrape, write_rules
from toollatch import Call, Client, InvalidArgument, NotFound, Outcome, ResourceExhausted

RULES = """\
lease: 1s
tools:
  - name: pay
    show: [order]
  - name: quick
  - name: spend
    limits: {daily: {max: 10, sum: args.amount, window: 1d, scope: toolset}}
  - name: refund
    needsApproval: {by: operator}
"""
TOKEN = "the-operators-token"
OPERATOR = {"TOOLLATCH_OPERATOR_TOKEN": TOKEN}


@pytest.fixture
def serve(tmp_path):
    """Its claims last two seconds, so that what was lost with a kill soon comes again.

    Its queues keep 25 events.
    """
    (tmp_path / "sitecustomize.py").write_text(
        "from toollatch.engine import event_queue\n"
        "event_queue.CLAIM_SECONDS, event_queue.MOST_QUEUED = 2, 25\n"
    )
    env = ENVIRONMENT | OPERATOR | {"PYTHONPATH": tmp_path}
    return lambda *args, state="memory": Sidecar(
        write_rules(tmp_path, RULES), *args, state=state, env=env
    )


def connect(sidecar):
    return Client(sidecar.address, token=TOKEN, timeout=60)


def doubt(client, name, **arguments):
    return client.conversation(name).record(Call("pay", arguments), Outcome.UNKNOWN).run


def conversations(events):
    return {event["data"]["conversation"] for event in events}


@pytest.mark.parametrize("store", ["memory", "sqlite", "redis", "postgres"])
def test_each_kind_is_posted_signed_with_only_shown_values(serve, state_of, store):
    options = ["--http-listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    with (
        Receiver() as receiver,
        serve("--webhook", receiver.url, *options, state=state_of(store)) as sidecar,
        connect(sidecar) as client,
    ):
        assert client.conversation("nobody comes back").admit("quick")
        run = doubt(client, "<!channel> & é", order=7, card="planted")
        client.settle("<!channel> & é", run, Outcome.FAILED, note="not in the ledger")
        client.conversation("<!channel> & é").record(run)
        client.conversation("c").record(Call("spend", {"amount": 9}))
        approval = client.conversation("c").admit("refund", {"card": "planted"}).approval
        eventually(lambda: len(receiver.accepted) == 5, lambda: sidecar.log)
        events = {(one["type"], one["data"]["tool"]): one for one in receiver.accepted}
        assert events["run.in_doubt", "quick"]["data"]["conversation"] == "nobody comes back"
        assert events["run.conflict", "pay"]["data"]["run"] == run
        assert events["limit.near", "spend"]["data"]["used"] == "9"
        assert events["approval.requested", "refund"]["data"]["approval"] == approval
        event = events["run.in_doubt", "pay"]
        assert event["data"]["shown"] == {"order": 7}
        assert event["url"].startswith(f"http://{sidecar.http_address}/#/conversation?toolset=")
        assert event["text"].endswith(event["url"]) and "<" not in event["text"]
        assert "planted" not in json.dumps(receiver.accepted)

        doubt(client, "one more")
        eventually(lambda: scrape(sidecar)("toollatch_runs_in_doubt") == [2])
        metric = scrape(sidecar)
        assert metric("toollatch_approvals_waiting", toolset="default") == [1]
        assert 1 <= metric("toollatch_runs_in_doubt_oldest_seconds")[0] < 600
        assert 0 < metric("toollatch_approvals_waiting_oldest_seconds")[0] < 600


@pytest.mark.parametrize("store", ["sqlite", "redis", "postgres"])
def test_none_is_lost_when_the_sidecar_is_killed_and_the_receiver_is_down(serve, state_of, store):
    with Receiver() as receiver, serve("--webhook", receiver.url, state=state_of(store)) as sidecar:
        receiver.stop()
        with connect(sidecar) as client:
            for number in range(20):
                doubt(client, str(number))
        sidecar.wait_for_log("The webhook failed")

        def kill_at_the_fifth(event):
            if len(receiver.posted) == 5:
                return sidecar.kill()
            return 200 if len(receiver.posted) % 3 else None

        receiver.answer = kill_at_the_fifth
        receiver.start()
        eventually(lambda: sidecar.process.poll() is not None)
        receiver.answer = lambda event: 200
        sidecar.start()
        eventually(lambda: len(conversations(receiver.accepted)) == 20, lambda: sidecar.log)
        assert len(receiver.posted) > len({event["id"] for event in receiver.posted}) == 20
        assert "secret-path" not in sidecar.log and SECRET not in sidecar.log


def test_sidecars_on_one_store_do_not_each_send_it(shared_url, tmp_path):
    with Receiver() as receiver:
        options = {"state": shared_url, "env": ENVIRONMENT | OPERATOR}
        one, other = (Sidecar("--webhook", receiver.url, **options) for _ in range(2))
        with one, other, connect(one) as client:
            client.register(write_rules(tmp_path, RULES))
            for number in range(30):
                doubt(client, str(number))
                assert client.conversation(f"left {number}").admit("quick")
            eventually(lambda: len(conversations(receiver.accepted)) == 60)
        assert len(receiver.posted) == 60


def test_a_redirect_is_not_followed_and_holds_up_no_other_event(serve):
    def answer(event):
        return 302 if event["data"]["conversation"] == "moved" else 200

    options = "--metrics-listen", "127.0.0.1:0"
    with Receiver(answer) as receiver, serve("--webhook", receiver.url, *options) as sidecar:
        with connect(sidecar) as client:
            doubt(client, "moved"), doubt(client, "next")
        eventually(lambda: len(receiver.posted) >= 3)
        assert conversations(receiver.accepted) == {"next"} and receiver.paths == {"/secret-path"}
        assert "302" in sidecar.log and scrape(sidecar)("toollatch_webhook_failures_total")[0] >= 1


def test_a_receiver_that_hangs_holds_up_no_verdict_and_no_stop(serve):
    released = threading.Event()
    with (
        Receiver(lambda event: released.wait() and 200) as receiver,
        serve("--webhook", receiver.url) as sidecar,
    ):
        try:
            with connect(sidecar) as client:
                doubt(client, "first")
                eventually(lambda: receiver.posted)
                assert doubt(client, "second")
            assert sidecar.stop() == 0 and not receiver.accepted
        finally:
            released.set()


def test_slow_refusals_do_not_starve_a_later_event(serve):
    def answer(event):
        if event["data"]["conversation"] == "later":
            return 200
        time.sleep(1)  # the older ones come due again faster than they are refused
        return 500

    with Receiver(answer) as receiver, serve("--webhook", receiver.url) as sidecar:
        with connect(sidecar) as client:
            for name in [*map(str, range(20)), "later"]:
                doubt(client, name)
        eventually(lambda: receiver.accepted)
        assert conversations(receiver.accepted) == {"later"}


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("http://127.0.0.1:1/private", None, "needs a secret"),
        ("http://127.0.0.1:1/private", "whsec_private", "needs a secret"),
        ("ftp://127.0.0.1/private", SECRET, "http:// or https://"),
        ("http://me:private@127.0.0.1:1/", SECRET, "no login"),
        ("http://127.0.0.1:private/", SECRET, "and a host"),
    ],
)
def test_a_bad_webhook_stops_the_start_and_is_not_quoted(url, secret, cause):
    said = refusal_to_start("--webhook", url, env=secret and {"TOOLLATCH_WEBHOOK_SECRET": secret})
    assert cause in said and "private" not in said


def test_watch_prints_each_once_from_its_first_use_until_it_is_forgotten(serve, tmp_path):
    with serve(state=tmp_path / "state.db") as sidecar, connect(sidecar) as client:
        command, env = ["watch", "--address", sidecar.address], {"TOOLLATCH_TOKEN": TOKEN}

        def waiting(*more):
            done = toollatch(*command, "--once", "--json", *more, env=env)
            assert done.returncode == 0, done.stderr
            return conversations(map(json.loads, done.stdout.splitlines()))

        doubt(client, "too early")
        assert waiting() == set()
        doubt(client, "queued")
        assert waiting() == {"queued"}
        with subprocess.Popen(
            [TOOLLATCH, *command], env=environment(env), stdout=subprocess.PIPE, text=True
        ) as watcher:
            try:
                doubt(client, "before a kill")
                assert "run.in_doubt" in watcher.stdout.readline()
                sidecar.kill()
                sidecar.start()
                client.conversation("c").record(Call("spend", {"amount": 9}))
                assert any("spend.daily has passed 80%" in line for line in watcher.stdout)
            finally:
                watcher.kill()
        doubt(client, "dropped")
        assert waiting("--forget") == set()
        doubt(client, "never queued")
        assert waiting() == set()


def test_a_full_queue_refuses_no_request_and_accounts_for_every_event(serve):
    with serve() as sidecar, connect(sidecar) as client:
        client.operate("Watch")
        for number in range(41):
            doubt(client, str(number))
        seen = set()

        def is_accounted_for():
            for event in client.operate("Watch").events:
                data = json.loads(event)["data"]
                seen.add(data.get("lost") or data["conversation"])
            return seen >= {17, *map(str, range(17, 41))}

        eventually(is_accounted_for, lambda: seen)


def test_watch_is_for_operators_on_every_listener_and_has_bounds(serve):
    with serve("--http-listen", "127.0.0.1:0") as sidecar, connect(sidecar) as client:
        path = "/toollatch.v1.OperatorService/Watch"
        assert exchange(sidecar, path, b"{}").status == 401
        for wrong in ({"receiver": "a:b"}, {"done": ["x"]}):
            with pytest.raises(InvalidArgument):
                client.operate("Watch", **wrong)
        with pytest.raises(NotFound):
            client.operate("Watch", "no such toolset")
        client.operate("Watch")
        doubt(client, "c")
        reply = exchange(sidecar, path, b"{}", {"authorization": f"Bearer {TOKEN}"})
        [event] = map(json.loads, json.loads(reply.body)["events"])
        [again] = eventually(lambda: client.operate("Watch").events)  # once its claim has ended
        assert json.loads(again) == event
        assert not client.operate("Watch", done=[event["id"]]).events

        for number in range(15):
            client.operate("Watch", receiver=str(number))
        with pytest.raises(ResourceExhausted, match="forget one"):
            client.operate("Watch", receiver="another")
