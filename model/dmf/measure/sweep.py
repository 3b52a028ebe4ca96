"""Running trials: in order, on this machine's cores or on a Dask cluster, and resuming after a kill."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from dmf.files.results import Journal, Row
from dmf.link.errors import DmfError
from dmf.measure.scoring import RESULTS, Scorer
from dmf.measure.trials import Trial

LOCAL_CLUSTER = "local"
_FEWEST_FOR_WORKERS = 16  # fewer trials finish before workers have started
_CLUSTER_TIMEOUT_S = 15
Finished = tuple[int, list[Row], bool]  # a trial's number, its rows, and whether there was a capture


def run_sweep(
    trials: Sequence[Trial],
    scorer: Scorer,
    jobs: int | None = 1,
    cluster: str | None = None,
    journal: Journal | None = None,
    progress: Callable[[int], object] = int,
    fatal: tuple[type[Exception], ...] = (),
) -> list[Row]:
    """Every trial's rows, in the trials' order, however they were run.

    `jobs` is a count of processes, or None for as many as are worth starting. `cluster` is a Dask
    scheduler's address, or "local". `progress` is told how many trials are done. A trial that fails
    leaves marked rows, unless its error is `fatal`.
    """
    keys = [_key(trial, scorer) for trial in trials] if journal else []
    done = {number: journal.done[key] for number, key in enumerate(keys) if journal and key in journal.done}
    left = {number: trial for number, trial in enumerate(trials) if number not in done}
    progress(len(done))
    if cluster:
        finished = _on_cluster(left, scorer, cluster, jobs)
    elif jobs == 1 or (jobs is None and len(left) < _FEWEST_FOR_WORKERS):
        finished = (_run(number, trial, scorer, fatal) for number, trial in left.items())
    else:
        finished = in_workers(_run, [(number, trial, scorer) for number, trial in left.items()], jobs)
    for number, rows, was_captured in finished:
        done[number] = rows
        if journal and was_captured:  # a board's fault or a missing file may be put right before a rerun
            journal.add(keys[number], rows)
        progress(len(done))
    return [titled_conditions(trial) | row for number, trial in enumerate(trials) for row in done[number]]


def in_workers(work: Callable[..., Any], calls: Sequence[tuple[Any, ...]], jobs: int | None) -> Iterator[Any]:
    """The result of each call, as it finishes, from processes that end with this one even if it is killed."""
    from joblib import Parallel, delayed

    workers = Parallel(
        jobs or -1, return_as="generator_unordered", initializer=_end_with, initargs=(os.getpid(),)
    )
    return workers(delayed(work)(*arguments) for arguments in calls)


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def local_cluster(workers: int | None) -> Any:
    """A Dask cluster that listens on 127.0.0.1 only, and has no dashboard."""
    from distributed import LocalCluster

    health_check = {"dashboard_address": "127.0.0.1:0"}  # served even so, and by default on a fixed port
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=health_check,
    )


def _run(number: int, trial: Trial, scorer: Scorer, fatal: tuple[type[Exception], ...] = ()) -> Finished:
    with threadpool_limits(1):  # BLAS rounds differently with more threads, and every way to run must agree
        try:
            taken = trial.take()
        except fatal:
            raise
        except (DmfError, OSError) as error:
            return number, scorer.failed_rows(trial.link, str(error)), False
        return number, scorer.rows(taken.link, taken.capture, taken.rate_hz, taken.channel), True


def _on_cluster(
    trials: dict[int, Trial], scorer: Scorer, address: str, jobs: int | None
) -> Iterator[Finished]:
    from distributed import Client, as_completed

    with ExitStack() as stack:
        scheduler = address
        if address == LOCAL_CLUSTER:
            scheduler = stack.enter_context(local_cluster(jobs)).scheduler_address
        try:
            client = stack.enter_context(Client(scheduler, timeout=_CLUSTER_TIMEOUT_S, set_as_default=False))
        except (OSError, ValueError) as error:
            raise DmfError(
                f"no Dask scheduler answers at {address}. Give tcp://HOST:PORT, or '{LOCAL_CLUSTER}'."
            ) from error
        shared = client.submit(lambda: scorer, pure=False)
        futures = client.map(_run, list(trials), list(trials.values()), scorer=shared, pure=False)
        for future in as_completed(futures, loop=client.loop):
            yield future.result()


def _key(trial: Trial, scorer: Scorer) -> str:
    models = {kind: model.digest for kind, model in scorer.models.items()}
    settings = version("dmf"), scorer.receivers, models, scorer.train_symbols, scorer.fec
    return hashlib.sha256(repr((settings, trial.link, trial.conditions, trial.inputs())).encode()).hexdigest()


def titled_conditions(trial: Trial) -> Row:
    """A user's column that has the title of one of ours keeps its values under another."""
    ours = {"receiver", "band", *RESULTS}
    return {
        f"{title} (listed)" if title in ours else title: value for title, value in trial.conditions.items()
    }
