"""Telling from its samples whether a capture is an unbroken copy of what the DAC is playing.

The ADC's overflow flag cannot tell. The DMA raises it whenever samples arrive with no block to take them,
which at 2.5 GB/s is before and after every capture, good or bad.
"""

import math

import numpy as np
from scipy import fft

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf_host.daq3 import ADC_FULL_SCALE

HEAD_SAMPLES = 256
_MAX_CLIPPED_SHARE = 0.01
_PRESENT_SIGMAS = 7  # chance alone reaches about 5 over the longest loop
_PIECE_SIGMAS = 14  # so a sound piece is 7 sigma from the half-way mark
_SLICE_VALUES = 24  # independent values in the smallest slice: a dozen symbols
_FEWEST_POOLED = 4  # a run of like symbols is a tone, whose gain is the channel's at one frequency
_FEWEST_SLICES = 32  # that tell how much slices scatter


def clipped_share(capture: IntArray) -> float:
    return np.count_nonzero(np.abs(capture) >= ADC_FULL_SCALE) / len(capture)


def find_defect(loop: IntArray, capture: IntArray, last_head: IntArray | None = None) -> str | None:
    """What is wrong with a capture of the looped DAC codes, and what to do; None if nothing is.

    One clock drives both converters, so a sound capture matches the loop at one lag from end to end.
    A loop that says little about its lag, such as a tone or silence, gets a weaker check or none.
    `last_head` is the first HEAD_SAMPLES of the capture before, which noise never lets an ADC repeat.
    """
    if (share := clipped_share(capture)) > _MAX_CLIPPED_SHARE:
        return f"the ADC clips on {share:.0%} of its samples. Lower --level, or attenuate the ADC's input."
    sent, heard = _centred(loop), _centred(capture)
    if not sent.any():
        return None
    spectrum = fft.rfft(sent / np.linalg.norm(sent))
    values_per_sample = len(sent) / float(2 * np.sum(np.abs(spectrum) ** 4))  # that are independent
    lag, sigmas = _best_lag(spectrum, len(sent), heard)
    if sigmas < min(_PRESENT_SIGMAS, math.sqrt(values_per_sample * min(len(heard), len(sent))) / 3):
        return (
            f"the capture ({heard.std():.0f} codes RMS) holds no trace of the waveform that was sent: "
            "the channel is dead or the data is stale. Check the cables, the light source and the detector, "
            "and that --dac-channel and --adc-channel name the connectors in use."
        )
    if last_head is not None and np.array_equal(last_head, capture[:HEAD_SAMPLES]):
        return "the capture repeats the one before it sample for sample, so it is stale. Reboot the board."
    analytic = np.resize(np.roll(fft.ifft(spectrum, len(sent)), -lag), len(heard))
    if _is_out_of_step(analytic, heard, int(values_per_sample * len(heard) / _SLICE_VALUES)):
        return (
            "part of the capture is out of step with the rest: the ADC's DMA overflowed "
            "and lost samples, or the light was interrupted. Stop other programs that use the board."
        )
    return None


def _centred(codes: IntArray) -> FloatArray:
    values = codes.astype(np.float32)
    return values - values.mean()


def _best_lag(spectrum: ComplexArray, period: int, heard: FloatArray) -> tuple[int, float]:
    """Where in the loop the capture starts, and by how many sigma that lag stands out from the others."""
    folded = np.pad(heard, (0, -len(heard) % period)).reshape(-1, period).sum(axis=0)
    correlation = np.abs(fft.irfft(spectrum * fft.rfft(folded).conj(), period))
    lag, spread = int(correlation.argmax()), np.sqrt(np.mean(correlation**2))
    return lag, float(correlation[lag] / spread) if spread else 0.0


def _is_out_of_step(analytic: ComplexArray, heard: FloatArray, slices: int) -> bool:
    """Whether the complex gain of any piece of the capture is half or more away from that of the whole.

    Slices are pooled into the shortest pieces that noise allows. Their scatter is measured between
    neighbours, where a gap adds only one large difference.
    """
    if slices < _FEWEST_SLICES:
        return False
    edges = np.arange(slices) * len(heard) // slices
    matches = np.add.reduceat(heard * analytic, edges)
    energies = np.add.reduceat(analytic.real**2 + analytic.imag**2, edges)
    errors = matches / matches.mean() - energies / energies.mean()
    scatter = np.sqrt(np.mean(np.abs(np.diff(errors)) ** 2) / 2)
    pooled = _FEWEST_POOLED + math.ceil(min(_PIECE_SIGMAS * scatter, slices) ** 2)
    if pooled > slices // 2:
        return False
    sums = np.cumsum(np.r_[0, errors])
    return bool(np.any(np.abs(sums[pooled:] - sums[:-pooled]) > pooled / 2))
