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
    settings = {
        "converter_rate_hz": board.rate_hz,
        "dac_channel": board.dac_channel,
        "adc_channel": board.adc_channel,
        "level_dbfs": board.level_dbfs,
        "cutoff": cutoff,
    }
    return write_sigmf(
        path, [samples], loop.rate_hz, board.link, loop.symbols, f"ADC codes from {source}.", settings
    )
