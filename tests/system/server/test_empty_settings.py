"""An empty setting is an error, never the default."""

import pytest
from click.testing import CliRunner

from tests.system.server.helpers import refusal_to_start
from toollatch_sidecar.cli.calls import query
from toollatch_sidecar.cli.group import group
from toollatch_sidecar.cli.serve import serve
from toollatch_sidecar.cli.state import salvage


def settings(command):
    return [each for each in command.params if each.envvar and each.name != "as_json"]


@pytest.fixture
def invoke(monkeypatch):
    """Only reads a command's settings: the command itself does not run."""
    for command in serve, query, salvage:
        monkeypatch.setattr(command, "callback", None)

    def invoke(command, *args, env=None):
        first = ["c"] if command is query else []
        return CliRunner().invoke(group, [command.name, *first, *args], env=env)

    return invoke


@pytest.mark.parametrize("command", [serve, query, salvage], ids=lambda each: each.name)
@pytest.mark.parametrize("empty", ["", " "])
def test_every_variable_and_option(invoke, command, empty):
    assert invoke(command).exit_code == 0
    for setting in settings(command):
        result = invoke(command, env={setting.envvar: empty})
        assert (result.exit_code, f"{setting.envvar} is empty" in result.output) == (2, True)
        if setting.param_type_name == "option" and not setting.is_flag:
            result = invoke(command, setting.opts[0], empty)
            assert (result.exit_code, "it is empty" in result.output) == (2, True), setting.name


def test_an_option_overrides_an_empty_variable(invoke):
    assert invoke(serve, "--state", "memory", env={"TOOLLATCH_STATE": ""}).exit_code == 0


@pytest.mark.parametrize("variable", ["TOOLLATCH_TOKEN", "TOOLLATCH_OPERATOR_TOKEN"])
def test_an_empty_token_stops_the_start(variable):
    assert f"{variable} is empty" in refusal_to_start(env={variable: ""})


def test_an_empty_token_stops_a_client(tmp_path):
    arguments = ["query", "c", "--address", f"unix:{tmp_path}/absent"]
    result = CliRunner().invoke(group, arguments, env={"TOOLLATCH_TOKEN": ""})
    assert (result.exit_code, "TOOLLATCH_TOKEN is empty" in result.output) == (2, True)
