"""Saving a board's capture with all that is needed to decode it."""

import os
from pathlib import Path

from dmf.files.recordings import write_sigmf
from dmf_host.board import Board
from dmf_host.stimulus import play_frames, samples_holding


def record(board: Board, path: str | os.PathLike[str], frames: int = 1, cutoff: float | None = None) -> Path:
    """Send the link's frame, and write SigMF that holds at least `frames` whole ones, in ADC codes."""
    loop = play_frames(board, cutoff)
    samples = board.capture(samples_holding(board, loop, frames))
    board.silence()
    source = "dmf's virtual board, a simulation" if board.is_virtual else "an FMC-DAQ3"
    limit = "no band limit" if cutoff is None else f"a band limit of {cutoff:g} before the DAC"
    description = (
        f"ADC codes from {source}, at {board.rate_hz:.0f} samples/s. DAC {board.dac_channel} to "
        f"ADC {board.adc_channel}, sent at {board.level_dbfs:g} dBFS with {limit}."
    )
    return write_sigmf(path, [samples], loop.rate_hz, board.link, loop.symbols, description)
