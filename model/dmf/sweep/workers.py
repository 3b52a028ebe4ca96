"""Spreading calls over this machine's cores, or over a Dask cluster."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from threading import Thread
from typing import Any

from dmf.link.errors import DmfError

LOCAL_CLUSTER = "local"
_CLUSTER_TIMEOUT_S = 15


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


def on_cluster(
    work: Callable[..., Any], calls: Sequence[tuple[Any, ...]], shared: Any, address: str, jobs: int | None
) -> Iterator[Any]:
    """The result of each call, as it finishes. `shared` is every call's last argument, and is sent once."""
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
        sent = client.submit(lambda: shared, pure=False)
        futures = client.map(lambda call, last: work(*call, last), calls, last=sent, pure=False)
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
