"""Sending fresh blocks and keeping what comes back, in a way that survives an interruption."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import cpu_count
from safetensors import SafetensorError
from safetensors.numpy import load, save

from dmf.dsp.blas import one_blas_thread
from dmf.files.atomic import replacing
from dmf.golden.formats import BLOCK_SYMBOLS
from dmf.learn.blocks import Blocks, measure_block
from dmf.learn.conditions import Condition
from dmf.learn.progress import Progress, unseen
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.pulse import modulate
from dmf.link.qam import random_symbols
from dmf.link.simulator import Medium

_ATTEMPTS = 8
_SAVED_TOGETHER = 25
_MOST_THREADS = 4
_HEAP_BYTES = 30 << 20


@dataclass(frozen=True)
class Source:
    """Numbered blocks of fresh symbols. What block n sends depends only on n and `seed`."""

    link: LinkConfig
    draw: Callable[[np.random.Generator], Condition]
    seed: int
    loss_symbols: int = BLOCK_SYMBOLS

    def block(self, index: int, medium: Medium | None = None) -> Blocks:
        """A capture that fails its checks is dropped, and other symbols go through another condition."""
        rng = np.random.default_rng([self.seed, index])
        for _ in range(_ATTEMPTS):
            condition = self.draw(rng)
            sent = random_symbols(condition.link, BLOCK_SYMBOLS, rng)
            capture = condition.capture(modulate(self.link, sent), medium, rng)
            latest_start = min(len(condition.channel), len(capture)) if medium is None else None
            try:
                block = measure_block(self.link, capture, sent, self.loss_symbols, latest_start)
                return replace(block, emphasised=np.array([condition.emphasised]))
            except NoFrameError as error:
                reason = error
        raise DmfError(
            f"{_ATTEMPTS} captures in a row were unfit to train on: {reason}. "
            "Check that the channel passes the link's band."
        )


@one_blas_thread()
def simulate_blocks(source: Source, count: int, progress: Progress = unseen) -> Blocks:
    # Once glibc has freed something this large, it stops returning each block's buffers to the system.
    np.empty(_HEAP_BYTES, np.uint8)
    pool = ThreadPoolExecutor(min(_MOST_THREADS, cpu_count()))
    try:
        return Blocks.joined(list(progress(pool.map(source.block, range(count)), count, "simulating")))
    finally:
        pool.shutdown(cancel_futures=True)


@one_blas_thread()
def capture_blocks(
    source: Source, count: int, medium: Medium, folder: Path | None = None, progress: Progress = unseen
) -> Blocks:
    """Blocks sent through `medium`. They are saved in `folder`; those already there are not sent again."""
    saved = _saved_blocks(folder) if folder else []
    done = sum(map(len, saved))
    fresh: list[Blocks] = []

    def keep() -> None:
        if folder and fresh:
            with replacing(_part_path(folder, sum(map(len, saved)))) as scratch:
                scratch.write_bytes(save(vars(Blocks.joined(fresh))))
        saved.extend(fresh)
        fresh.clear()

    label = f"capturing, after {done:,} saved" if done else "capturing"
    try:
        for index in progress(range(done, count), max(0, count - done), label):
            fresh.append(source.block(index, medium))
            if len(fresh) == _SAVED_TOGETHER:
                keep()
    finally:
        keep()
    return Blocks.joined(saved).rows(slice(count))


def _part_path(folder: Path, first: int) -> Path:
    return folder / f"{first:06}.safetensors"


def _saved_blocks(folder: Path) -> list[Blocks]:
    """The run of whole parts from block 0. What follows a missing or damaged one is captured again."""
    parts: list[Blocks] = []
    while True:
        try:
            parts.append(Blocks(**load(_part_path(folder, sum(map(len, parts))).read_bytes())))
        except (FileNotFoundError, SafetensorError, TypeError):
            return parts
