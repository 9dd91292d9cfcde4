"""Options, and the kinds of value that they take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from toollatch.errors import InvalidArgument

_Command = TypeVar("_Command", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def option(flag: str, *names: str, **settings: Any) -> Callable[[_Command], _Command]:
    """An option that TOOLLATCH_<FLAG> also sets, whichever command it belongs to."""
    variable = "TOOLLATCH_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(
        flag, *names, envvar=variable, show_envvar=True, show_default=True, **settings
    )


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
