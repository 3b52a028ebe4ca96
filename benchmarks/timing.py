"""Timing a function or a command."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

DMF = Path(sys.executable).with_name("dmf")
_ALL_CORES = sorted(os.sched_getaffinity(0))
# A child's peak memory starts at its parent's, so a small process goes between.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def best_seconds(job: Callable[[], object], budget_seconds: float = 2.0) -> float:
    """The least wall time of three runs or more, after one that warms the caches."""
    job()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget_seconds:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def command_seconds(*words: object) -> float:
    return best_seconds(
        lambda: subprocess.run([DMF, *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    )


def once(*words: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one run of the command."""
    start = time.perf_counter()
    kibibytes = subprocess.check_output([sys.executable, "-c", _MEASURE, DMF, *map(str, words)])
    return time.perf_counter() - start, int(kibibytes) * 1024 / 1e6


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Confine this thread, and the threads and processes that it starts, to that many cores."""
    os.sched_setaffinity(0, _ALL_CORES[:count])
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, _ALL_CORES)
