"""The load tool's command line."""

import json
import signal
from contextlib import ExitStack, closing
from pathlib import Path

import click

from bench.load import sidecar
from bench.load.generator import Generator
from bench.load.script import LoadError, Mix, Result
from bench.load.workload import Workload
from toollatch.bounds import MAX_CALLS, MAX_TOOLS
from toollatch.errors import LatchError
from toollatch.text import printable
from toollatch_sidecar.transport.tokens import TOKEN_VARIABLE, read_tokens

WARM_UP = 0.1  # of the run's length


def parse_mix(context: click.Context, option: click.Parameter, text: str) -> Mix:
    weights = [int(part) if part.strip().isdecimal() else -1 for part in text.split(":")]
    if len(weights) != 3 or min(weights) < 0 or not 0 < sum(weights) <= 1_000_000:
        raise click.BadParameter("give three whole weights, such as 6:3:1 or 1:0:0")
    return Mix(*weights)


@click.command(context_settings={"show_default": True, "max_content_width": 100})
@click.argument("address", default="127.0.0.1:50052")
@click.option("--seconds", type=click.FloatRange(0.01, 86_400), default=10, help="How long to run.")
@click.option("--rate", type=click.IntRange(1), help="Calls a second, instead of full speed.")
@click.option(
    "--mix",
    default="6:3:1",
    callback=parse_mix,
    help="Weights of Query, of Admit with its Record, and of an Admit that must be refused.",
)
@click.option("--connections", type=click.IntRange(1, 1000), default=4, help="How many to open.")
@click.option(
    "--depth", type=click.IntRange(1, 1000), default=32, help="Requests in flight on each."
)
@click.option("--batch", type=click.IntRange(1, MAX_CALLS), default=1, help="Calls in a request.")
@click.option(
    "--conversations", type=click.IntRange(1, 10**7), default=10_000, help="How many to create."
)
@click.option("--tools", type=click.IntRange(1, MAX_TOOLS), default=64, help="The toolset's size.")
@click.option(
    "--argument-bytes", type=click.IntRange(0, 1 << 20), default=150, help="Of JSON in an Admit."
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help=f"Holds the bearer token. Or set {TOKEN_VARIABLE}.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
def main(
    address: str,
    seconds: float,
    rate: int | None,
    mix: Mix,
    connections: int,
    depth: int,
    batch: int,
    conversations: int,
    tools: int,
    argument_bytes: int,
    token_file: Path | None,
    as_json: bool,
) -> None:
    """Put the sidecar at ADDRESS (HOST:PORT or unix:PATH) under load, and check every answer.

    It registers the toolset toollatch-load-TOOLS, and deletes its conversations at the end.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    workload = Workload(tools, conversations, argument_bytes)
    try:
        token = next(iter(read_tokens(token_file)), None)
        sidecar.register(workload, address, token)
        with ExitStack() as held:
            held.callback(clean_up, workload, address, token)
            sidecar.create_conversations(workload, address, token)
            links = [sidecar.link(address, token) for _ in range(connections)]
            generator = Generator(sidecar.script(workload), links, depth, batch)
            held.enter_context(closing(generator))
            generator.run(min(seconds * WARM_UP, 1), mix, rate)
            report(generator.run(seconds, mix, rate), as_json)
    except (LoadError, LatchError) as error:
        raise click.ClickException(printable(str(error))) from None


def clean_up(workload: Workload, address: str, token: str | None) -> None:
    """A failure here ends with a message of its own, so that it hides no earlier one."""
    try:
        sidecar.delete_conversations(workload, address, token)
    except LoadError as error:
        first, last = workload.conversation(0), workload.conversation(workload.conversations - 1)
        click.echo(
            f"Warning: conversations {first} to {last} of {workload.toolset} may be left: "
            f"{printable(str(error))}",
            err=True,
        )


def report(result: Result, as_json: bool) -> None:
    if not result.calls:
        raise LoadError("the run ended before its first call: give it more --seconds")
    quantiles = {"p50": 0.5, "p99": 0.99, "p99.9": 0.999}
    latencies = {name: result.latencies.quantile(share) for name, share in quantiles.items()}
    rate = result.calls / result.seconds
    if as_json:
        figures = {"calls": result.calls, "seconds": result.seconds, "calls_a_second": rate}
        click.echo(json.dumps(figures | {"unsent": result.unsent, "microseconds": latencies}))
        return
    click.echo(
        f"{rate:,.0f} calls a second ({result.calls:,} in {result.seconds:.1f} s, all right)"
    )
    click.echo("   ".join(f"{name} {value:,.0f} µs" for name, value in latencies.items()))
    if result.unsent:
        click.echo(f"It fell behind: {result.unsent:,} calls were due and not yet sent at the end.")


if __name__ == "__main__":
    main()
