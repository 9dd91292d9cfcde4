"""Options, and the kinds of value that they take."""

import os
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from toollatch.errors import InvalidArgument

_Command = TypeVar("_Command", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _NotEmpty(click.Parameter):
    """An empty value is most often a variable that was never set. The default is not what was
    meant: it could be another history, another sidecar, or no protection."""

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        if isinstance(self.envvar, str) and not os.environ.get(self.envvar, "unset").strip():
            raise click.UsageError(f"{self.envvar} is empty: give it a value, or unset it.", ctx)
        return super().resolve_envvar_value(ctx)

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, str) and not each.strip():
                raise click.BadParameter("it is empty: give it a value, or leave it out", ctx, self)
        return super().type_cast_value(ctx, value)


class _NotEmptyOption(_NotEmpty, click.Option):
    pass


class NotEmptyArgument(_NotEmpty, click.Argument):
    pass


def text_option(*names: str, **settings: Any) -> Callable[[_Command], _Command]:
    """An option that may be left out, but not given empty."""
    return click.option(*names, cls=_NotEmptyOption, **settings)


def option(flag: str, *names: str, **settings: Any) -> Callable[[_Command], _Command]:
    """An option that TOOLLATCH_<FLAG> also sets, whichever command it belongs to."""
    variable = "TOOLLATCH_" + flag.removeprefix("--").replace("-", "_").upper()
    return text_option(flag, *names, envvar=variable, show_envvar=True, **settings)


def options(*decorators: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """Several options as one decorator."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def read_text(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text != "-":
        return text
    if ctx.meta.setdefault("reads standard input", param) is not param:
        raise click.BadParameter("only one value can come from standard input")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter("standard input is not UTF-8 text") from None


def json_value_option(flag: str, what: str) -> Callable[[_Command], _Command]:
    help = f"{what}; - reads standard input."
    return text_option(flag, metavar="JSON", callback=read_text, help=help)


context_option = json_value_option(
    "--context", "An object for expressions to read, such as the signed-in user"
)
result_option = click.option(
    "--result",
    callback=read_text,
    help="What the tool gave, as JSON or other text; - reads standard input.",
)


def default_state() -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (home if home.is_absolute() else Path.home() / ".local/state") / "toollatch/state.db"


class Parsed(click.ParamType):  # type: ignore[type-arg]  # older clicks take no argument
    """A value that one of our own parsers reads."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value.strip())
        except InvalidArgument as error:
            self.fail(str(error), param, ctx)
