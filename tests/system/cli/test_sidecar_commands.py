"""The commands that talk to a sidecar, against a real one."""

import json
import socket
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from tests.support.sidecar import PORTS, Sidecar, environment
from tests.system.server.helpers import RULES, write_rules
from toollatch.manifest import load
from toollatch_sidecar.cli.group import COMMANDS, group
from toollatch_sidecar.cli.output import print_table
from toollatch_sidecar.cli.serve import parse_size

SUGGESTS_COMMANDS = hasattr(click.exceptions, "NoSuchCommand")  # the oldest click does not


@pytest.fixture(scope="module")
def sidecar():
    with Sidecar() as sidecar:
        yield sidecar


@pytest.fixture
def run(sidecar, request):
    """Runs a command on this test's own toolset, and gives what it printed."""

    def run(*args, exits=0, stdin=None):
        settings = {"TOOLLATCH_ADDRESS": sidecar.address, "TOOLLATCH_TOOLSET": request.node.name}
        result = CliRunner().invoke(
            group, list(map(str, args)), stdin, settings, catch_exceptions=False
        )
        assert result.exit_code == exits, result.output
        return json.loads(result.stdout) if "--json" in args else result.output

    run("register", "-", stdin=RULES)
    return run


def words(table):
    return [line.split() for line in table.splitlines()]


def test_a_conversation_for_people(run):
    _, sign_in, pay = words(run("query", "c"))
    assert sign_in == ["sign_in", "available"]
    assert pay[:2] == ["pay", "hidden"] and "sign_in" in " ".join(pay)
    assert run("admit", "c", "pay", exits=1).startswith("Refused (PREREQUISITES_MISSING): ")

    assert run("record", "c", "sign_in").startswith("Recorded: run ")
    assert "dry run" in run("admit", "c", "pay", "--dry-run")
    payment = run("admit", "c", "pay", '{"cents": 5}').removeprefix("Allowed: run ").strip()
    assert words(run("history", "c"))[2][:3] == [payment, "pay", "pending"]
    run("record", "c", "--run", payment, "--outcome", "unknown")
    assert "It broke a rule (RUN_LIMIT)" in run("record", "c", "pay", exits=1)

    assert run("reset", "c", "pay").endswith("no longer blocks\nReset pay in c\n")
    assert words(run("history", "c"))[2][:4] == [payment, "pay", "unknown,", "reset"]
    run("admit", "c", "pay", "--dry-run")
    run("reset", "c", "--all")
    run("admit", "c", "pay", exits=1)
    assert run("delete", "c") == "Deleted c\n"
    assert run("history", "c") == "c has no runs. For refused calls, see toollatch refusals.\n"


def test_a_conversation_for_scripts(run, tmp_path):
    revision = run("register", write_rules(tmp_path), "--json")["revision"]
    listing = run("query", "c", "--json")
    assert (listing["available"], listing["revision"]) == (["sign_in"], revision)
    assert listing["hidden"][0]["reason"] == "PREREQUISITES_MISSING"
    assert run("admit", "c", "pay", "--json", exits=1)["tools"] == ["sign_in"]

    first, again = (run("admit", "c", "sign_in", "--request-id", "r", "--json") for _ in range(2))
    assert again == first | {"replayed": True}
    recorded = run("record", "c", "--run", first["run"], "--outcome", "FAILED", "--json")
    quiet = {"violation": None, "warnings": [], "retryable": False}
    assert recorded == {"run": first["run"], "outcome": "failed", **quiet}
    assert run("record", "c", "pay", "--json", exits=1)["violation"]["tools"] == ["sign_in"]
    states = [(each["tool"], each["state"]) for each in run("history", "c", "--json")["runs"]]
    assert states == [("sign_in", "failed"), ("pay", "succeeded")]
    assert run("reset", "c", "pay", "--json")["tools"] == ["pay"]
    assert run("delete", "c", "--json") == {"conversation": "c"}


def test_describe(run):
    assert load(run("describe", "--json")).rules == load(RULES).rules
    assert "needs sign_in" in run("describe")


def test_approval_and_arguments_from_standard_input(run):
    tool = {"name": "pay", "needsApproval": True, "rerun": "allowedWithDifferentParameters"}
    run("register", "-", stdin=json.dumps([tool]))
    assert "APPROVAL_NEEDED" in run("admit", "c", "pay", '{"to": "é"}', exits=1)
    run("admit", "c", "pay", '{"to": "é"}', "--approved")
    saved = '{ "to": "é" }\r\n'.encode("utf-8-sig")
    assert "SAME_PARAMETERS" in run("admit", "c", "pay", "-", "--approved", stdin=saved, exits=1)
    garbled = '{"to": "é"}'.encode("latin-1")
    assert "UTF-8" in run("admit", "c", "pay", "-", "--approved", stdin=garbled, exits=2)


def test_a_named_decision_and_a_schema(run):
    tool = {"name": "pay", "needsApproval": True, "rerun": "allowedWithDifferentParameters"}
    run("register", "-", stdin=json.dumps([tool]))
    run("admit", "c", "pay", '{"to": 1}', "--approval", "a", "--approved")
    again = ["admit", "c", "pay", '{"to": "01"}', "--schema", "-"]
    schema = json.dumps({"properties": {"to": {"type": "string"}}})
    for name, answer, reason in [
        ("a", "--approved", "APPROVAL_NEEDED"),
        ("b", "--denied", "APPROVAL_DENIED"),
        ("b", "--approved", "APPROVAL_DENIED"),
    ]:
        assert reason in run(*again, "--approval", name, answer, stdin=schema, exits=1)
    run(*again, "--approval", "c", "--approved", stdin=schema)


def test_shadow_mode_says_what_it_would_have_refused(run):
    run("register", "-", stdin=f"mode: shadow\n{RULES}")
    assert "refused (PREREQUISITES_MISSING)" in run("admit", "c", "pay")
    assert words(run("query", "c"))[2][:2] == ["pay", "available"]


def test_users_text_stays_text(run):
    run(
        "register",
        "-",
        stdin=json.dumps({"tools": [{"name": "[red]a[/]:zap:"}], "unlisted": "allow"}),
    )
    assert "[red]a[/]:zap:" in run("query", "c")
    run("record", "c", "b\x1b[2J\nforged")
    assert words(run("history", "c"))[1][1] == r"b\x1b[2J\nforged"
    assert run("delete", "\u202ec") == "Deleted \\u202ec\n"


def test_a_table_lines_up_and_shows_markup_as_text(capsys):
    print_table(["Tool", "Rules"], [["支払", ["[b]x[/b]", "\a"]], [":zap:", []]])
    lines = capsys.readouterr().out.splitlines()
    assert lines == ["Tool   Rules", "支払   [b]x[/b]", "       \\x07", ":zap:"]


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["query", ""], "conversation"),
        (["query", "\udcff"], "conversation"),
        (["query", "c", "--toolset", "absent"], "absent"),
        (["query", "c", "--address", "no port"], "HOST:PORT"),
        (["query", "c", "--timeout", "0"], "--timeout"),
        (["health", "--timeout", "nan"], "--timeout"),
        (["record", "c"], "TOOL or --run"),
        (["record", "c", "pay", "--run", "r"], "TOOL or --run"),
        (["record", "c", "--run", "r"], "run"),
        (["record", "c", "pya"], "pya"),
        (["reset", "c"], "--all"),
        (["reset", "c", "pay", "--all"], "--all"),
        (["register", "absent.yaml"], "absent.yaml"),
        (["qeury", "c"], "query" if SUGGESTS_COMMANDS else "qeury"),
    ],
)
def test_a_mistake_gets_a_message(run, args, says):
    assert says in run(*args, exits=2).partition("Error: ")[2]


@pytest.mark.parametrize("args", [["health"], ["health", "--live"], ["admit", "c", "pay"]])
def test_no_sidecar_is_never_a_yes(run, args):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*deaf.getsockname())
        assert address in run(*args, "--address", address, "--timeout", "0.1", exits=3)


@pytest.mark.parametrize("port", PORTS)
def test_health(run, sidecar, port):
    assert run("health", "--address", getattr(sidecar, port), "--json") == {"serving": True}


def test_health_imports_little(sidecar):
    probe = (
        "from toollatch_sidecar.cli.group import group; group(['health'], standalone_mode=False)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", f"{probe}; import sys; print(*sys.modules)"],
        env=environment({"TOOLLATCH_ADDRESS": sidecar.address}),
        text=True,
    ).split()
    assert output[0] == "SERVING"
    assert not {"rich", "yaml", "uvloop", "sqlite3", "google.protobuf.message"} & set(output)


def test_help_and_version(run):
    assert set(COMMANDS) <= set(run("--help").split())
    assert run("--version").startswith("toollatch, version ")


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("512MiB", 512 << 20),
        ("512Mi", 512 << 20),
        ("1.5 GB", 1_500_000_000),
        ("2k", 2000),
        ("0", 0),
    ],
)
def test_sizes(text, size):
    assert parse_size(text) == size


ON_VALUES = """\
- name: look
  keep: {total: result.total}
  failsWhen: result.code != 0
- name: pay
  require: [context.user == 'ann', args.amount <= kept.total()]
  needsApproval: true
  rerun: disabled
  keepResult: true
"""


def test_context_results_and_forks(run):
    run("register", "-", stdin=ON_VALUES)
    ann = ["--context", '{"user": "ann"}']
    assert "pay.require[0]" in run("query", "c")
    assert run("query", "c", *ann, "--json")["available"] == ["look", "pay"]
    assert "Cause: " in run("admit", "c", "pay", '{"amount": 5}', exits=1)

    assert ", failed" in run("record", "c", "look", "--result", '{"code": 1}')
    assert "Warning: " in run("record", "c", "look", "--result", '{"code": 0}')
    run("record", "c", "look", "--result", "-", stdin='{"code": 0, "total": 7}')
    assert "Rule: pay.require[1]" in run("admit", "c", "pay", '{"amount": 8}', *ann, exits=1)

    assert run("fork", "c", "copy") == "Forked c to copy\n"
    run("fork", "c", "copy", exits=2)
    pay = ["pay", '{"amount": 7}', *ann, "--approved", "--approver", "Ann"]
    paid = run("admit", "c", *pay, "--json")["run"]
    run("record", "c", "--run", paid, "--arguments", '{"amount": 7}', "--result", "receipt 1")
    assert f"Result of run {paid}: receipt 1" in run("admit", "c", *pay, exits=1)
    run("admit", "copy", *pay)
    run("reset", "c", "pay", "--by", "Ann", "--note", "It was refunded.")
    run("admit", "c", *pay)


def test_options_that_do_not_go_together(run):
    assert "--approved" in run("admit", "c", "pay", "--approver", "Ann", exits=2)
    assert "--denied" in run("admit", "c", "pay", "--approval", "a", exits=2)
    assert "--approval" in run("admit", "c", "pay", "--denied", exits=2)
    assert "either" in run("admit", "c", "pay", "--approved", "--denied", exits=2)
    assert "TOOL" in run("record", "c", "--run", "1", "--denied", "--approval", "a", exits=2)
    assert "--run" in run("record", "c", "pay", "--arguments", "{}", exits=2)
    assert "only one" in run("record", "c", "pay", "-", "--result", "-", stdin="{}", exits=2)
    assert "empty" in run("admit", "c", "pay", "--context", "", exits=2)
