"""The results as Markdown."""

from collections.abc import Iterable, Sequence

from bench.compare.results import Compared, GroupResult, Measured

_SATURATED = "†"
_METRICS = {"rate": "rate", "mean": "mean latency", "p99": "p99"}
_EXTRA = {"store_cpu": "Store CPU µs a step", "least_share": "Least share of a sidecar"}
_KEY = f"""\
Each figure is the median of its rounds. A step is one Query, one pair or one agent step; latency is
of one request, or of one step from Python. `4 x 32` is 4 connections with 32 requests in flight on
each. {_SATURATED} marks a row whose load generator or caller saturated before the server did.
"""


def report(results: list[GroupResult], machine: str) -> str:
    judged = ratios(results, judged=True)
    others = ratios(results, judged=False)
    sections = "".join(map(group_section, results))
    return f"{machine}\n\n{_KEY}\n### Targets\n\n{judged}### Other ratios\n\n{others}{sections}"


def ratios(results: list[GroupResult], judged: bool | None = None) -> str:
    """The comparisons that have a target, those that have none, or all."""
    headers = ["Work", "Of", "Against", "Ratio", "Server CPU, theirs / ours", "Target", "Result"]
    rows = [
        _ratio_cells(compared)
        for result in results
        for compared in result.comparisons
        if judged in (None, compared.target is not None)
    ]
    columns = 5 if judged is False else len(headers)
    return _table(headers[:columns], [row[:columns] for row in rows]) if rows else ""


def group_section(result: GroupResult) -> str:
    headers = ["Work", "Server", "Steps/s", "Lowest to highest", "Mean µs", "p50", "p99", "p99.9"]
    headers += ["Server CPU µs a step", "Load CPU µs a step"]
    extra = [name for name in _EXTRA if any(row.median(name) for row in result.rows)]
    headers += [_EXTRA[name] for name in extra]
    table = _table(headers, (_row_cells(row, extra) for row in result.rows))
    return f"### {result.title}\n\n{result.conditions}\n\n{table}"


def _ratio_cells(compared: Compared) -> list[str]:
    ours, theirs, target = compared.ours, compared.theirs, compared.target
    our_cpu = ours.figure("server_cpu")
    return [
        ours.work,
        ours.server + mark(ours),
        (theirs.server if theirs.work == ours.work else theirs.work) + mark(theirs),
        f"{compared.ratio:.2f}x {_METRICS[compared.metric]}",
        f"{theirs.figure('server_cpu') / our_cpu:.2f}x" if our_cpu else "",
        f"{target.relation} {target.ratio:g}x" if target else "",
        "" if target is None else "met" if target.met_by(compared.ratio) else "**missed**",
    ]


def _row_cells(row: Measured, extra: list[str]) -> list[str]:
    rates = [sample.rate for sample in row.samples]
    times = ("mean", "p50", "p99", "p999", "server_cpu", "load_cpu", *extra)
    return [
        row.work,
        row.server,
        number(row.median("rate")) + mark(row),
        f"{number(min(rates))} to {number(max(rates))}",
        *(number(row.median(name)) for name in times),
    ]


def mark(row: Measured) -> str:
    return f" {_SATURATED}" if row.load_saturated_first else ""


def number(value: float | None) -> str:
    """To three significant digits."""
    if not value:
        return ""
    return f"{value:.3g}" if value < 100 else f"{float(f'{value:.3g}'):,.0f}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines) + "\n"
