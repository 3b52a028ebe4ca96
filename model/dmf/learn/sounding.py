"""Measuring a channel from a capture whose symbols are known, so that training can simulate it."""

import numpy as np
from scipy import linalg, signal

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.fir import filter_pair
from dmf.dsp.resample import resample
from dmf.files.samples import Capture
from dmf.link.config import LinkConfig
from dmf.link.convention import conventions
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.frame import frame_symbols
from dmf.link.pulse import matched_taps, modulate
from dmf.receive.intake import head_samples
from dmf.receive.sync import CERTAIN, matches, place_in_loop

FEWEST_SYMBOLS = 1000
_MOST_SYMBOLS = 20_000
_SYNC_SYMBOLS = 256
_PIECE_SYMBOLS = 50
_CLOCK_ROUNDS = (0.1, 0.3, 1, 1, 1, 1)  # shares of the symbols: an offset soon carries the later ones away
_RESPONSE_SYMBOLS = 32
_LEAD_SYMBOLS = 8
_RIDGE = 1e-3  # of the signal's power density: holds the response down outside the band
_LEAST_EXPLAINED = 0.5  # of the power at the CMF's output


def sound_channel(
    link: LinkConfig,
    capture: Capture,
    known: ComplexArray | None = None,
    rate_hz: float | None = None,
    channel: int | None = None,
) -> FloatArray:
    """The least-squares impulse response at the working rate, at any gain. The eye need not be open.

    `known` defaults to what the file carries, or else the product's own frame. `channel` counts from 1,
    and defaults to the only one that holds the symbols.
    """
    if known is None:
        known = frame_symbols(link) if (sent := capture.sent(0)) is None else sent
    if len(known) < FEWEST_SYMBOLS:
        raise DmfError(
            f"{len(known)} symbols are known, and measuring a channel takes {FEWEST_SYMBOLS:,}. "
            "Give the whole frame with --known."
        )
    rate_hz = capture.chosen_rate_hz(link, rate_hz)
    enough = max(len(known), link.frame_symbols) + _MOST_SYMBOLS
    fits: dict[int, FloatArray] = {}
    for number in [channel] if channel else range(1, capture.channels + 1):
        samples = head_samples(link, capture, number, rate_hz, enough)
        if found := _aligned(link, samples, known / np.abs(known).max()):
            explained, response = _fit(link, _on_one_clock(link, *found), found[1])
            fits |= {number: response} if explained >= _LEAST_EXPLAINED else {}
    if len(fits) > 1:  # one may be the waveform that was sent
        listing = " and ".join(map(capture.channel_name, fits))
        raise DmfError(f"{capture.name} has the frame on {listing}. Choose one with --channel.")
    if not fits:
        raise NoFrameError(
            f"{capture.name} does not hold {FEWEST_SYMBOLS:,} known symbols in a row, clear of the noise. "
            "Check --known, --qam, --rate and --link."
        )
    return fits.popitem()[1]


def _aligned(
    link: LinkConfig, samples: FloatArray, known: ComplexArray
) -> tuple[FloatArray, ComplexArray] | None:
    """The samples from the first symbol's window on, and as many symbols as they hold."""
    step = link.samples_per_symbol
    if len(samples) < FEWEST_SYMBOLS * step:
        return None
    runs = []
    for first in {0, (place_in_loop(link, samples, known) or 0) + _LEAD_SYMBOLS}:
        symbols = known[first:][:_MOST_SYMBOLS]
        if len(symbols) < FEWEST_SYMBOLS:
            continue
        found = matches(link, samples, symbols[:_SYNC_SYMBOLS], conventions(link), CERTAIN)
        surest = max((match.significance for match in found), default=0)
        for match in [match for match in found if match.significance > surest / 2][:1]:
            count = int(0.998 * (len(samples) - match.start - link.tap_count)) // step
            runs.append((samples[match.start :], match.convention.as_sent(link, symbols[:count])))
    return max(
        (run for run in runs if len(run[1]) >= FEWEST_SYMBOLS), key=lambda run: len(run[1]), default=None
    )


def _on_one_clock(link: LinkConfig, samples: FloatArray, sent: ComplexArray) -> FloatArray:
    """Resampled until the carrier's phase at the CMF's output no longer drifts."""
    step, ratio, steady = link.samples_per_symbol, 1.0, samples
    for share in _CLOCK_ROUNDS:
        outputs = filter_pair(steady, matched_taps(link), step)
        count = min(len(outputs), max(int(share * len(sent)), 4 * _PIECE_SYMBOLS)) // _PIECE_SYMBOLS
        gains = (outputs[: len(sent)] * sent[: len(outputs)].conj())[: count * _PIECE_SYMBOLS]
        phases = np.unwrap(np.angle(gains.reshape(count, -1).sum(axis=1)))
        cycles_per_symbol = np.polyfit(np.arange(count), phases, 1)[0] / _PIECE_SYMBOLS / (2 * np.pi)
        ratio *= 1 - np.clip(cycles_per_symbol * link.symbol_rate_hz / link.carrier_hz, -1e-3, 1e-3)
        steady = resample(samples, ratio, link.band_edges_hz[1] / link.working_rate_hz)
    return steady


def _fit(link: LinkConfig, samples: FloatArray, sent: ComplexArray) -> tuple[float, FloatArray]:
    """The share of the in-band power that the response explains, and the response."""
    step = link.samples_per_symbol
    lead, length = _LEAD_SYMBOLS * step, _RESPONSE_SYMBOLS * step
    waveform = modulate(link, np.pad(sent, (0, link.span_symbols))).astype(float)[: len(samples)]
    heard = np.pad(samples, (lead, length))[: len(waveform) + length - 1]
    own = signal.correlate(np.pad(waveform, (0, length - 1)), waveform, "valid", "fft")
    own[0] *= 1 + _RIDGE * step / 2
    response = linalg.solve_toeplitz(own, signal.correlate(heard, waveform, "valid", "fft"))
    missed = heard - signal.oaconvolve(waveform, response)
    left, whole = (np.var(filter_pair(part[:-length], matched_taps(link), step)) for part in (missed, heard))
    return 1 - float(left / whole), response
