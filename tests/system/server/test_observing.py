"""Metrics, the log and the decision log."""

import gzip
import json
import logging
import os
import stat
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.sidecar import PATIENCE, PORTS, Sidecar, eventually
from tests.system.server.helpers import RULES, scrape, write_rules
from toollatch import Call, Client, Verdict
from toollatch_sidecar.observe import decisions, logs
from toollatch_sidecar.observe.logs import TextFormatter, Warnings

AWKWARD = 'a"b\\\n{"forged": 1}\u2028\x1b[2J'


def entries(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("port", PORTS)
def test_metrics_count_verdicts_and_ignore_invented_names(tmp_path, port):
    with (
        Sidecar(write_rules(tmp_path), "--metrics-listen", "127.0.0.1:0") as sidecar,
        Client(getattr(sidecar, port)) as client,
    ):
        chat = client.conversation("c")
        chat.admit("pay")
        chat.admit_all([Call("sign_in"), Call("sign_in")])
        chat.admit_all([Call(f"invented_{number}") for number in range(50)])
        client.register([{"name": "tool"}], 'a"b\\c')
        client.conversation("c", 'a"b\\c').admit("tool")
        metric = scrape(sidecar)

    verdicts = "toollatch_verdicts_total"
    assert metric(verdicts, tool="pay", reason="PREREQUISITES_MISSING", allowed="false") == [1]
    assert metric(verdicts, tool="sign_in", reason="", allowed="true") == [2]
    assert metric(verdicts, tool="", reason="UNKNOWN_TOOL") == [50]
    assert metric(verdicts, toolset='a"b\\c') == [1]
    assert len(metric(verdicts)) == 4
    assert metric("toollatch_request_duration_seconds_count", method="Admit") == [4]
    assert metric("toollatch_request_duration_seconds_bucket", method="Admit", le="+Inf") == [4]
    assert metric("toollatch_cached_conversations") == [2]
    assert metric("toollatch_cached_bytes")[0] > 0
    assert metric("toollatch_store_errors_total") == [0]


def test_a_scrape_gets_the_format_names_and_compression_that_it_asks_for():
    headers = {"Accept": "application/openmetrics-text; version=1.0.0", "Accept-Encoding": "gzip"}
    with Sidecar("--metrics-listen", "127.0.0.1:0") as sidecar:
        address = sidecar.wait_for_log(r"Metrics are on (\S+)")[1]
        with closing(HTTPConnection(address, timeout=PATIENCE)) as http:
            http.request("GET", "/metrics?name[]=toollatch_serving", headers=headers)
            lines = gzip.decompress(http.getresponse().read()).decode().splitlines()
    assert lines[-2:] == ["toollatch_serving 1.0", "# EOF"]
    assert len(lines) == 4


def test_shadow_mode_with_json_logs_shows_what_would_be_refused(tmp_path):
    rules = write_rules(tmp_path, f"mode: shadow\n{RULES}")
    with (
        Sidecar(rules, "--decision-log", "-", env={"TOOLLATCH_LOG_FORMAT": "json"}) as sidecar,
        Client(sidecar.address) as client,
    ):
        client.conversation("c").admit("pay", dry_run=True)
        verdict = client.conversation("c").admit("pay")
    logged = entries(sidecar.log)
    [decision] = [entry for entry in logged if "tool" in entry]
    assert decision.pop("time").endswith("Z")
    assert decision == {
        "toolset": "default",
        "conversation": "c",
        "tool": "pay",
        "allowed": True,
        "reason": "PREREQUISITES_MISSING",
        "rule": verdict.rule,
        "cause": "",
        "tools": ["sign_in"],
        "run": verdict.run,
        "replayed": False,
    }
    assert any("shadow mode" in entry.get("message", "") for entry in logged)
    assert "Metrics" not in sidecar.log


def test_rules_and_their_errors_are_counted_and_logged_without_values(tmp_path):
    rules = """\
- {name: look, keep: {total: result.total}}
- {name: pay, require: [args.amount < 9], limits: {once: {max: 1}}}
"""
    options = ["--metrics-listen", "0", "--decision-log", "-"]
    with (
        Sidecar(write_rules(tmp_path, rules), *options) as sidecar,
        Client(sidecar.address) as client,
    ):
        chat = client.conversation("c")
        for arguments in [{"amount": "planted"}] * 3 + [{"amount": 1}] * 2:
            chat.admit("pay", arguments)
        [warning] = chat.record(Call("look"), result={"other": "planted"}).warnings
        metric = scrape(sidecar)
    assert metric("toollatch_verdicts_total", reason="CONDITION_FAILED") == [3]
    assert metric("toollatch_verdicts_total", reason="LIMIT_REACHED") == [1]
    assert metric("toollatch_rules_broken_total", rule="pay.require[0]") == [3]
    assert metric("toollatch_rules_broken_total", rule="pay.once") == [1]
    assert metric("toollatch_expression_errors_total") == [4]
    assert sidecar.log.count("In toolset 'default', pay.require[0]") == 1
    assert sidecar.log.count('"rule": "pay.require[0]"') == 3
    assert warning in sidecar.log
    assert "planted" not in sidecar.log


def test_text_in_a_message_cannot_pass_for_a_record():
    record = logging.makeLogRecord({"msg": f"x\r{AWKWARD}", "levelname": "INFO"})
    first, *rest = TextFormatter().format(record).splitlines()
    assert rest == ['    {"forged": 1}\\u2028\\x1b[2J']
    assert first.endswith('INFO    x\\ra"b\\')


def test_warnings_are_few_however_many_requests_cause_them(caplog, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 1)
    monkeypatch.setattr(logs, "time", clock)
    warnings = Warnings(logging.getLogger(__name__))
    for text in ["same"] * 100 + [f"other {number}" for number in range(100)]:
        warnings.add(text)
    assert (len(caplog.messages), caplog.messages.count("same")) == (20, 1)
    clock.monotonic = lambda: 61
    warnings.add("same")
    assert caplog.messages.count("same") == 2


def test_the_decision_log_is_private_and_follows_a_rotation(tmp_path):
    path = tmp_path / "decisions"
    log = decisions.DecisionLog(path)
    log.add("default", AWKWARD, Verdict(AWKWARD, False))
    eventually(path.read_text)
    rotated = path.rename(tmp_path / "decisions.1")
    log.add("default", "later", Verdict("pay", True))
    log.close()
    assert [entry["tool"] for entry in entries(rotated.read_text())] == [AWKWARD]
    assert [entry["conversation"] for entry in entries(path.read_text())] == ["later"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_stalled_decision_log_drops_lines_and_counts_them(monkeypatch):
    monkeypatch.setattr(decisions, "_MAX_WAITING", 1000)
    reading, writing = os.pipe()
    with os.fdopen(reading) as reader:
        log = decisions.DecisionLog(Path(f"/dev/fd/{writing}"))
        for _ in range(20_000):  # far more than a pipe holds, and nobody is reading yet
            log.add("default", "c", Verdict("pay", True))
        assert log.dropped > 10_000
        for _ in range(20_000 - log.dropped):
            assert json.loads(reader.readline())["tool"] == "pay"
        log.close()
        os.close(writing)
        assert reader.read() == ""


def test_a_decision_log_that_cannot_be_written_recovers(tmp_path, caplog):
    (tmp_path / "logs").mkdir()
    log = decisions.DecisionLog(tmp_path / "logs/decisions")
    (tmp_path / "logs").rename(tmp_path / "gone")
    log.add("default", "lost", Verdict("pay", True))
    eventually(lambda: log.dropped == 1)
    assert "Cannot write the decision log" in caplog.text
    (tmp_path / "logs").mkdir()
    log.add("default", "kept", Verdict("pay", True))
    log.close()
    assert json.loads((tmp_path / "logs/decisions").read_text())["conversation"] == "kept"
