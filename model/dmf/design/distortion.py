"""A model of a channel's distortion, fitted to the probe, that predicts it for other waveforms and levels.

It is a sum of terms, each a curve of a filtered copy of the waveform, with a frequency response of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import fft

from dmf.dsp.arrays import ComplexArray, FloatArray

_KNEES = (
    0.2,
    0.6,
    1.1,
    1.6,
    2.2,
    2.8,
)  # in RMS values. A sum of bends there follows any clipping or saturation.
_CORNERS = (0.005, 0.02, 0.08)  # of the rate: a light source's own bandwidth is near one of these
_FEWEST_BINS = 400  # between two of the frequencies at which the terms' gains are fitted
_GROWTH = 1.15  # of that distance, from one to the next
_RIDGE = 1e-4  # of a term's power, so that terms which are alike do not get large and opposite gains
_LEAST_EXPLAINED = 3  # times what those terms would explain of noise alone


@dataclass(frozen=True, eq=False)
class Distortion:
    """`gains` has shape (terms, knots). `knots` are frequencies, as shares of the rate."""

    taps: FloatArray
    knots: FloatArray
    gains: ComplexArray

    def of(self, loop: FloatArray) -> FloatArray:
        frequencies, total = fft.rfftfreq(len(loop)), np.zeros(len(loop) // 2 + 1, complex)
        for term, gains in zip(_terms(loop, self.taps), self.gains, strict=True):
            total += term * np.interp(frequencies, self.knots, gains)
        total[0] = 0
        return fft.irfft(total.astype(np.complex64), len(loop))


def fit_distortion(sent: FloatArray, taps: FloatArray, heard: FloatArray, top: float) -> Distortion | None:
    """For one period of each, up to `top` of the rate. None if no distortion stands out from the noise."""
    terms = np.stack(list(_terms(sent, taps)), axis=1)
    missed, knots = fft.rfft(heard) - terms[:, 0], [0]
    while (knot := max(knots[-1] + _FEWEST_BINS, round(_GROWTH * knots[-1]))) < top * len(sent):
        knots.append(knot)
    gains = np.zeros((len(knots), terms.shape[1]), complex)
    for n in range(len(knots) - 1):
        near = slice(max(knots[n - 1], 1) if n else 1, knots[n + 1])
        columns, wanted = terms[near].astype(complex), missed[near]
        gram = columns.conj().T @ columns
        fitted = np.linalg.solve(gram + np.diag(_RIDGE * gram.diagonal() + 1e-30), columns.conj().T @ wanted)
        left = np.sum(np.abs(wanted - columns @ fitted) ** 2)
        linear = np.abs(np.vdot(columns[:, 0], wanted)) ** 2 / (gram[0, 0].real + 1e-30)
        if np.sum(np.abs(wanted) ** 2) - linear - left > _LEAST_EXPLAINED * left * terms.shape[1] / len(
            wanted
        ):
            gains[n] = fitted
    return Distortion(taps, np.array(knots) / len(sent), gains.T) if gains.any() else None


def _terms(loop: FloatArray, taps: FloatArray) -> Iterator[ComplexArray]:
    """Spectra. Each has passed the rest of the channel, so that its own gain varies only slowly.

    The first is the linear output, since the others each have a linear part for it to take back.
    """
    size, loop = len(loop), loop.astype(np.float32)
    response = fft.rfft(np.bincount(np.arange(len(taps)) % size, taps, size).astype(np.float32))
    spectrum = fft.rfft(loop)
    yield spectrum * response
    for wave in (
        loop**2,
        loop**2 * loop,
        *(np.maximum(sign * loop - knee, 0) for knee in _KNEES for sign in (1, -1)),
    ):
        yield fft.rfft(wave) * response
    output = fft.irfft(spectrum * response, size)
    output /= np.linalg.norm(taps)
    yield fft.rfft(output**2)
    yield fft.rfft(output**2 * output)
    inverses = [(1 + 1j * fft.rfftfreq(size) / corner).astype(np.complex64) for corner in _CORNERS]
    inners = [fft.irfft(spectrum / inverse, size) for inverse in inverses]
    for inner, inverse in zip(inners, inverses, strict=True):
        yield fft.rfft(inner**2) * inverse * response
        yield fft.rfft(inner**2 * inner) * inverse * response
    for (slow, fast), inverse in zip(pairwise(inners), inverses, strict=False):
        yield fft.rfft(slow * fast) * inverse * response
