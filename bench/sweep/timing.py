import statistics
import time


def median_seconds(work, setup=None, *, budget=0.15, at_least=3):
    """`setup` is not timed, and `work` is given whatever it returns."""
    times = []
    deadline = time.perf_counter() + budget
    while len(times) < at_least or time.perf_counter() < deadline:
        arguments = [setup()] if setup else []
        started = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - started)
    return statistics.median(times)
