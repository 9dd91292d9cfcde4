"""The `toollatch` command."""

import sys

_NO_EVENT = ("-h", "--help", "--print-config")


def main() -> None:
    """A hook runs twice for each tool call, so it starts before anything slow is imported."""
    arguments = sys.argv[2:]
    if sys.argv[1:2] == ["hook"] and not any(a.partition("=")[0] in _NO_EVENT for a in arguments):
        from toollatch_sidecar.cli.quick_hook import run

        run(arguments)
    else:
        from toollatch_sidecar.cli.group import group

        group()
