"""Carrying a link's waveforms to the converters' rate and buffer sizes, and captures back."""

import math
from collections.abc import Callable

import numpy as np
from scipy import fft

from dmf.dsp.arrays import FloatArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.probe import USABLE_BAND
from dmf_host import daq3

# One clock drives both converters, so a rate that was typed rounded can play sample for sample.
_SAME_RATE = 1e-3
_SETTLING_SAMPLES = 256  # more than half the resampler's filter


def plays_directly(link: LinkConfig, rate_hz: float) -> bool:
    return math.isclose(link.working_rate_hz, rate_hz, rel_tol=_SAME_RATE)


def loop_samples(length: int, link: LinkConfig, rate_hz: float) -> int:
    """How many DAC samples carry a loop of `length` samples at the working rate. Refuses what cannot play."""
    if plays_directly(link, rate_hz):
        size = math.lcm(length, daq3.ALIGN_SAMPLES)
    elif link.band_edges_hz[1] < USABLE_BAND * rate_hz:
        size = daq3.ALIGN_SAMPLES * math.ceil(length * rate_hz / link.working_rate_hz / daq3.ALIGN_SAMPLES)
    else:
        raise DmfError(
            f"the link reaches {link.band_edges_hz[1] / 1e6:g} MHz, but converters at {rate_hz / 1e6:g} MS/s "
            f"carry {USABLE_BAND * rate_hz / 1e6:.0f} MHz at most. Lower carrier_hz or symbol_rate_hz."
        )
    if size > daq3.MAX_LOOP_SAMPLES:
        raise DmfError(
            f"the waveform needs a loop of {size:,} samples, a multiple of {daq3.ALIGN_SAMPLES}; "
            f"the DAC holds {daq3.MAX_LOOP_SAMPLES:,}. Lower frame_symbols in the link file."
        )
    return size


def fit_loop(
    waveform: FloatArray, link: LinkConfig, rate_hz: float, level_dbfs: float
) -> tuple[IntArray, float]:
    """A seamless loop of DAC codes, and how many of them there are to each sample of the waveform."""
    codes = daq3.dac_codes(waveform, level_dbfs)
    size = loop_samples(len(codes), link, rate_hz)
    if plays_directly(link, rate_hz):
        return np.resize(codes, size), 1.0
    step = size / len(codes)
    return daq3.dac_codes(step * fft.irfft(fft.rfft(waveform), size), level_dbfs), step


def to_working_rate(
    record: Callable[[int], IntArray], samples: int, step: float, link: LinkConfig
) -> FloatArray:
    """Record enough ADC codes, and undo exactly the change of rate that `fit_loop` made."""
    from dmf.dsp.resample import resample

    margin = math.ceil(_SETTLING_SAMPLES / min(step, 1))
    codes = record(math.ceil((samples + 2 * margin) * step)).astype(np.float32)
    return resample(codes, step, link.band_edges_hz[1] / link.working_rate_hz / step)[margin:][:samples]
