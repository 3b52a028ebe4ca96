"""What the board's commands transmit."""

import math
from dataclasses import replace

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.channels import band_limit, filter_loop
from dmf.link.transmitter import Loop, make_loop
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.rates import plays_directly


def play_frames(
    board: Board, cutoff: float | FloatArray | None = None, rng: np.random.Generator | None = None
) -> Loop:
    """Loop the link's frame, cut short if the DAC cannot hold it. With `rng`, the payload is random.

    The band limit goes before the DAC, as in the paper, so the power that it removes is lost.
    `cutoff` may also be that filter's taps.
    """
    link = board.link
    step = 1 if plays_directly(link, board.rate_hz) else board.rate_hz / link.working_rate_hz
    longest = math.floor(daq3.MAX_LOOP_SAMPLES / step)
    loop = make_loop(link, link.working_rate_hz, longest, daq3.ALIGN_SAMPLES, rng)
    if cutoff is not None:
        taps = cutoff if isinstance(cutoff, np.ndarray) else band_limit(link, cutoff)
        loop = replace(loop, samples=filter_loop(loop.samples, taps))
    board.transmit(loop.samples)
    return loop


def samples_holding(board: Board, loop: Loop, frames: int) -> int:
    """How long a capture must be to hold so many whole loops, wherever it starts."""
    longest_pulse = max(band.span_symbols / band.symbol_rate_hz for band in board.link.split())
    return (frames + 1) * len(loop.samples) + math.ceil(2 * longest_pulse * loop.rate_hz)
