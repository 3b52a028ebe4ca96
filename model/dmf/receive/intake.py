"""Looking at the start of a capture before it is received: which channel, and where in a loop it begins."""

import math
from collections.abc import Callable

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.dsp.resample import resample
from dmf.files.samples import CHUNK_SAMPLES, Capture
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError, NoFrameError
from dmf.receive.known import Known
from dmf.receive.reception import Reception
from dmf.receive.search import FEWEST_FOLLOWING
from dmf.receive.stream import check_rate
from dmf.receive.sync import place_in_loop

_HEAD_SYMBOLS = 300


def head_samples(
    link: LinkConfig, capture: Capture, channel: int, rate_hz: float, symbols: float
) -> FloatArray:
    """Up to that many symbol periods of a channel, at the working rate, with zero mean and unit RMS."""
    check_rate(link, rate_hz, capture.name)
    head = capture.read(channel, 0, math.ceil(symbols * rate_hz / link.symbol_rate_hz)).astype(float)
    head = (head - head.mean()) / (head.std() or 1)
    if math.isclose(rate_hz, link.working_rate_hz, rel_tol=1e-9):
        return head.astype(np.float32)
    return resample(head, rate_hz / link.working_rate_hz, link.band_edges_hz[1] / rate_hz)


def first_in_loop(
    link: LinkConfig, capture: Capture, channel: int, rate_hz: float, known: Known
) -> int | None:
    """Which known symbol the capture starts on, if it ends before their loop comes round to the preamble."""
    if len(known.symbols) < 2 * known.train:
        return None
    first = place_in_loop(link, head_samples(link, capture, channel, rate_hz, _HEAD_SYMBOLS), known.symbols)
    usable = capture.length * link.symbol_rate_hz / rate_hz - 2 * (known.train + FEWEST_FOLLOWING)
    return first if first and first + usable < len(known.symbols) else None


def carrying_channel(capture: Capture, attempt: Callable[[int], Reception]) -> int:
    """The one channel with a frame, crosstalk aside. `attempt` receives a channel's first symbols."""
    found, failures = {}, {}
    for channel in range(1, capture.channels + 1):
        try:
            found[channel] = attempt(channel)
        except NoFrameError as error:
            failures[channel] = error
    head = min(capture.length, CHUNK_SAMPLES)
    rms = {channel: capture.read(channel, 0, head).std(dtype=float) for channel in found or failures}
    loudest = max(rms, key=rms.__getitem__)
    if not found:
        raise NoFrameError(
            f"none of {capture.channels} channels decodes. On channel {loudest}, {failures[loudest]}"
        )
    rivals = [
        c for c in found if rms[c] > rms[loudest] / 5 or found[c].evm_percent < found[loudest].evm_percent
    ]
    if len(rivals) > 1:
        listing = " and ".join(f"{channel} (EVM {found[channel].evm_percent:.1f}%)" for channel in rivals)
        raise DmfError(f"{capture.name} has the frame on channels {listing}. Choose one with --channel.")
    return loudest
