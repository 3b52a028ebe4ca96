"""Running trials, and resuming after a kill."""

import hashlib
from collections.abc import Callable, Sequence
from importlib.metadata import version

from dmf.dsp.blas import one_blas_thread
from dmf.files.results import Journal, Row
from dmf.link.errors import DmfError
from dmf.sweep.rows import RESULTS, Scorer
from dmf.sweep.trials import Trial
from dmf.sweep.workers import (
    in_workers,
    on_cluster,
)

_FEWEST_FOR_WORKERS = 16  # fewer trials finish before workers have started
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
    settings = version("dmf"), RESULTS, scorer.settings()
    keys = [_key(trial, settings) for trial in trials] if journal else []
    done = {number: journal.done[key] for number, key in enumerate(keys) if journal and key in journal.done}
    left = {number: trial for number, trial in enumerate(trials) if number not in done}
    progress(len(done))
    if cluster:
        finished = on_cluster(_run, list(left.items()), scorer, cluster, jobs)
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


def _run(number: int, trial: Trial, scorer: Scorer, fatal: tuple[type[Exception], ...] = ()) -> Finished:
    with one_blas_thread():  # so that every way to run gives the same digits
        try:
            taken = trial.take()
        except fatal:
            raise
        except (DmfError, OSError) as error:
            return number, scorer.failed_rows(trial.link, str(error)), False
        return (
            number,
            scorer.rows(taken.link, taken.capture, taken.rate_hz, taken.channel, taken.mappings),
            True,
        )


def _key(trial: Trial, settings: object) -> str:
    return hashlib.sha256(repr((settings, trial.link, trial.conditions, trial.inputs())).encode()).hexdigest()


def titled_conditions(trial: Trial) -> Row:
    """A user's column that has the title of one of ours keeps its values under another."""
    ours = {"receiver", "band", *RESULTS}
    return {
        f"{title} (listed)" if title in ours else title: value for title, value in trial.conditions.items()
    }
