"""The list of subcommands. Each is the function of its name in one of the modules here."""

import os
from importlib import import_module
from typing import Any

import click

from toollatch_sidecar.cli.exits import reporting_errors

_MODULES = {
    "serve": ["serve"],
    "health": ["health"],
    "mcp": ["mcp"],
    "hook": ["hook"],
    "state": ["backup", "verify", "restore", "salvage"],
    "manifests": ["check", "graph", "schema", "register", "describe"],
    "test": ["test"],
    "replay": ["replay"],
    "compare": ["compare"],
    "calls": ["query", "admit", "record"],
    "conversation": ["history", "fork", "reset", "delete", "settle"],
    "search": ["conversations", "runs", "refusals"],
    "usage": ["usage"],
    "export": ["export"],
    "watch": ["watch"],
    "approvals": ["approvals", "approve", "deny"],
    "pauses": ["pause", "resume"],
}
_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}
COMMANDS = {name: module for module, names in _MODULES.items() for name in names}


class LazyGroup(click.Group):
    """Imports only the command that runs, so that a health probe starts quickly."""

    def __init__(self, **settings: Any) -> None:
        # click finds its "did you mean" among these names.
        super().__init__(commands=[click.Command(name) for name in COMMANDS], **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            import_module(f"{__package__}.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # gRPC's C core writes to standard error by itself, between our messages and JSON logs.
        os.environ.setdefault("GRPC_VERBOSITY", "none")
        with reporting_errors():
            return super().invoke(ctx)


@click.group(
    "toollatch",
    cls=LazyGroup,
    context_settings=_HELP,
    epilog="Exit codes: 0 fine, 1 a refusal or a failed scenario, 2 usage or bad input, "
    "3 the sidecar is unreachable or not serving.",
)
@click.version_option(package_name="toollatch", prog_name="toollatch")
def group() -> None:
    """Tells an LLM agent which tools it may call now."""
