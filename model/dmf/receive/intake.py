"""Looking at the start of a capture before it is received: which channel, and where in a loop it begins."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.dsp.resample import resample
from dmf.files.samples import CHUNK_SAMPLES, Capture
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.known import Known
from dmf.link.qam import constellation_name
from dmf.receive.reception import Reception
from dmf.receive.search import FEWEST_FOLLOWING
from dmf.receive.stream import check_rate
from dmf.receive.sync import place_in_loop

_HEAD_SYMBOLS = 300  # enough for `place_in_loop`
_NOISELESS_EVM = 1.5  # percent: a waveform as it was sent has this at most, from its pulses' cut ends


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


def carrying_channel(capture: Capture, attempt: Callable[[Capture, int], Reception]) -> int:
    """The one channel with a frame. `attempt` receives a channel's first symbols.

    A file often holds the waveform that was sent beside the one received, so any doubt is an error.
    """
    found, failures = {}, {}
    for channel in range(1, capture.channels + 1):
        try:
            found[channel] = attempt(capture, channel).evm_percent
        except NoFrameError as error:
            failures[channel] = error
    shorter = {}
    for name, other in capture.others.items():
        with suppress(DmfError):
            shorter[name] = attempt(other, 1).evm_percent
    head = min(capture.length, CHUNK_SAMPLES)
    rms = {channel: capture.read(channel, 0, head).std(dtype=float) for channel in failures}
    by_name = f"name an array, as in {capture.name}:{next(iter(capture.others), 'NAME')}"
    advice = f"Choose one with --channel{f', or {by_name}' * bool(capture.names or capture.others)}."
    if not found:
        loudest = max(rms, key=rms.__getitem__)
        cause = f"none of {capture.channels} channels decodes. On channel {loudest}, " * (
            capture.channels > 1
        )
        elsewhere = f" The shorter {' and '.join(shorter)} holds the frame: {by_name}." * bool(shorter)
        raise NoFrameError(f"{cause}{failures[loudest]}{elsewhere}")
    listing = [f"{capture.channel_name(channel)} (EVM {evm:.2g}%)" for channel, evm in found.items()]
    (channel, evm), *rivals = found.items()
    noisy = [f"{name} (EVM {other:.2g}%)" for name, other in shorter.items() if other > _NOISELESS_EVM]
    if rivals or noisy:
        raise DmfError(f"{capture.name} has the frame on {' and '.join(listing + noisy)}. {advice}")
    if evm < _NOISELESS_EVM and (any(rms.values()) or capture.others):
        raise DmfError(
            f"{capture.name} has the frame only on {listing[0]}, which is clean enough to be the waveform "
            f"that was sent. {advice}"
        )
    return channel


def assumptions(link: LinkConfig, capture: Capture, rate_hz: float | None, has_known: bool) -> str:
    """A line for a refusal, which lists what nobody had stated."""
    assumed = list(capture.assumed)
    if capture.rate_hz is None and rate_hz is None:
        assumed.append(f"a sample rate of {link.sample_rate_hz:.6g} Hz (--rate)")
    if link.with_qam(4) == LinkConfig():
        assumed.append(f"the paper's link (--link) with {constellation_name(link)} (--qam)")
    if not has_known:
        assumed.append("dmf's own frame (--known)")
    return f"\nThis was assumed: {'; '.join(assumed)}." * bool(assumed)
