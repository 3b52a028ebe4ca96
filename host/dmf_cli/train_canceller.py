"""`dmf train --receiver canceller`, once its options are read."""

from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.files.cancellers import write_canceller
from dmf.files.models import model_path
from dmf.learn.canceller import train_canceller
from dmf.learn.core_runs import PAYLOADS, Recording, record
from dmf.link.config import LinkConfig
from dmf.link.simulator import Medium
from dmf.network.canceller import KIND
from dmf_cli.progress import progress


def recordings_from(
    link: LinkConfig, medium: AbstractContextManager[Medium], seed: int, shaping: FloatArray | None
) -> list[Recording]:
    """Every capture first, so that a transmitter is silent while the network learns."""
    rng = np.random.default_rng(seed)
    with medium as opened:
        return [record(link, opened, rng, shaping) for _ in progress(range(PAYLOADS), PAYLOADS, "capturing")]


def train_and_save(link: LinkConfig, recordings: list[Recording], seed: int, out: Path) -> None:
    canceller, gain = train_canceller(link, recordings, seed, progress)
    write_canceller(path := model_path(out, KIND), canceller)
    print(f"{path}: for {link.qam}-QAM. {gain}", flush=True)
