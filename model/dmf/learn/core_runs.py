"""What the canceller learns from: the golden core's symbols, beside those that were sent.

The core's taps differ a little after each start, and so does the distortion behind them. So each capture
is played several times, from different places. Any 64 symbols can serve as the preamble, once they are known.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.files.samples import Capture
from dmf.golden.core import dimensions as d
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Settings, preamble_levels, symbol_values
from dmf.golden.formats import LANES, Scaling
from dmf.golden.geometry import PREAMBLE_SYMBOLS
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation
from dmf.link.simulator import Medium
from dmf.link.slicer import nearest_labels
from dmf.link.transmitter import make_loop
from dmf.receive.intake import carrying_channel, head_samples
from dmf.receive.receiver import Receiver
from dmf.receive.reception import Reception

MOST_CAPTURE_SYMBOLS = 200_000  # of each capture: more lower the EVM no further
PAYLOADS = 5  # that a medium is sent. One alone is too short, since it must fit in the DAC's memory.
_LOOP_SAMPLES, _LOOP_MULTIPLE = 1 << 19, 8
_LOOPS_CAPTURED = 4
_LEAD_SYMBOLS = 500  # before a run's preamble, in which the core's DC estimate settles
_PROBED_SYMBOLS = 30_000  # in which a capture's channels are told apart
_CHECKED_SYMBOLS = 128
_MOST_WRONG = 0.3  # of those symbols' decisions. Unrelated symbols give 0.75 or more.


@dataclass(frozen=True)
class Recording:
    """A capture, and how to receive it. The arguments are those of `Receiver.receive`."""

    capture: Capture
    known: ComplexArray | None = None
    rate_hz: float | None = None
    channel: int | None = None


@dataclass(frozen=True)
class Run:
    """`sliced` is an array of `state.SLICED`. `rows` are those that follow `sent`, with no upset near."""

    sliced: Any
    sent: ComplexArray
    rows: IntArray


def record(
    link: LinkConfig, medium: Medium, rng: np.random.Generator, shaping: FloatArray | None = None
) -> Recording:
    """One random payload through a simulator or a board. `shaping` filters it before it is sent."""
    longest = replace(link, frame_symbols=max(_LOOP_SAMPLES // link.samples_per_symbol, link.frame_symbols))
    loop = make_loop(longest, None, _LOOP_SAMPLES, _LOOP_MULTIPLE, rng, shaping)
    samples = medium.send(loop.samples, _LOOPS_CAPTURED * len(loop.samples))
    return Recording(Capture(samples, loop.rate_hz), loop.symbols[0])


def core_runs(link: LinkConfig, recording: Recording, count: int) -> Iterator[Run]:
    """Up to `count` runs, which start in the first half of the capture and go on to its end."""
    samples, reception = _received(link, recording)
    sent = reception.sent()
    # Where nobody has said what was sent, the float receiver's decisions do. They have far fewer errors.
    sent = np.where((sent == 0) & (reception.symbols != 0), constellation(link)[reception.rows.labels], sent)
    codes, step = Scaling.of(samples).codes(samples), link.samples_per_symbol
    period = step / (1 + 1e-6 * (reception.clock_ppm or 0))
    heard = np.flatnonzero(sent)
    for first in heard[np.arange(count) * len(heard) // (2 * count)].tolist():
        if len(sent) - first < d.SOLVED_SYMBOLS:
            continue
        core = Core(link, None, Settings(link.qam, preamble_levels(sent[first:], link.qam)))
        start = max(round(reception.start_sample + first * period) - _LEAD_SYMBOLS * step, 0)
        sliced = core.sliced(np.pad(codes[start:], (0, LANES * core.size.latency_words)))
        for begin in np.flatnonzero(sliced["in_frame"] & (sliced["position"] == 0))[:1]:
            sliced = sliced[begin:][: len(sent) - first]
            yield _run(link, sliced, sent[first:][: len(sliced)])


def _received(link: LinkConfig, recording: Recording) -> tuple[FloatArray, Reception]:
    capture, receiver = recording.capture, Receiver(link)
    rate_hz = capture.chosen_rate_hz(link, recording.rate_hz)
    known = capture.sent(0) if recording.known is None else recording.known

    def attempt(tried: Capture, channel: int, symbols: int) -> tuple[FloatArray, Reception]:
        samples = head_samples(link, tried, channel, rate_hz, symbols)
        return samples, receiver.receive(Capture(samples, link.working_rate_hz, name=tried.name), known)

    channel = recording.channel
    if channel is None and (capture.channels > 1 or capture.others):
        channel = carrying_channel(capture, lambda tried, number: attempt(tried, number, _PROBED_SYMBOLS)[1])
    return attempt(capture, channel or 1, MOST_CAPTURE_SYMBOLS)


def _run(link: LinkConfig, sliced: Any, sent: ComplexArray) -> Run:
    absent = (sent == 0) | ~sliced["in_frame"]
    wrong = nearest_labels(link, symbol_values(sliced, link.qam)) != nearest_labels(link, sent)
    near = np.ones(_CHECKED_SYMBOLS)
    upset = absent | (np.convolve(wrong, near, "same") > _MOST_WRONG * _CHECKED_SYMBOLS)
    upset[:PREAMBLE_SYMBOLS] = upset[-1] = True
    return Run(sliced, sent, np.flatnonzero(np.convolve(upset, near, "same") == 0))
