"""What training keeps of a captured block: its features, and second moments that give any filter's EVM."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dmf.dsp.arrays import ComplexArray, FloatArray, RealArray
from dmf.dsp.basis import tone_basis
from dmf.dsp.blas import one_blas_thread
from dmf.dsp.fir import filter_pair
from dmf.golden.features import features_of
from dmf.golden.formats import FEATURE, FEEDBACK_TAPS
from dmf.golden.geometry import broken_constraints
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention
from dmf.link.errors import NoFrameError
from dmf.link.filters import clean, taps_at
from dmf.link.pulse import matched_taps
from dmf.network.features import extract_features
from dmf.receive.sync import CERTAIN, exact_start, matches

_SPARE_DIMENSIONS = 12  # beyond the band's time-bandwidth product, by when its eigenvalues are 60 dB down
_RIDGE = 1e-6
_SYNC_SYMBOLS = 1024
_PIECE_SYMBOLS = 100
_STEADY_SIGMAS = 5.0
_STEADY_SHARE = 0.1  # of the gain, by which a piece may stray beyond what noise explains


@dataclass(frozen=True, eq=False)
class Blocks:
    """One row for each block.

    `moments` is the mean outer product, over a block's symbols, of one real vector: the window of unit-RMS
    samples in `band_basis`, then the real parts of the symbol and the six before it, then their imaginary
    parts. The samples are not low-passed, so taps learn to reject noise as the hardware's must.
    """

    features: FloatArray  # (blocks, 16)
    golden_features: FloatArray  # (blocks, 16), or (blocks, 0) if the hardware cannot serve the link
    moments: FloatArray  # (blocks, n, n), where n is the basis's size plus 14
    emphasised: NDArray[np.bool_]  # (blocks,): sent through one of the few channels that matter most

    def __len__(self) -> int:
        return len(self.features)

    def rows(self, chosen: slice | NDArray[Any]) -> "Blocks":
        return Blocks(*(array[chosen] for array in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Blocks"]) -> "Blocks":
        return cls(
            *(np.concatenate(arrays) for arrays in zip(*(vars(p).values() for p in parts), strict=True))
        )


def least_squared_evm(moments: FloatArray, feedback: bool) -> FloatArray:
    """What the best taps for each block would leave, with or without feedback of its true symbols."""
    current = moments.shape[1] - np.array([2, 1]) * (FEEDBACK_TAPS + 1)
    inputs = np.delete(np.arange(moments.shape[1]), current) if feedback else np.arange(current[0])
    rows = moments[:, inputs].astype(float)
    overlap, gram = rows[:, :, current], rows[:, :, inputs] + _RIDGE * np.eye(len(inputs))
    explained = np.sum(np.linalg.solve(gram, overlap) * overlap, axis=(1, 2))
    return moments[:, current, current].sum(axis=1) - explained


@lru_cache(maxsize=4)
@one_blas_thread()
def band_basis(link: LinkConfig) -> FloatArray:
    """Orthonormal rows, (size, tap_count), that span every window of a signal in the link's band.

    They are the leading eigenvectors of such windows' covariance: 32 for the paper's 192 taps.
    """
    size = min(link.tap_count, math.ceil(2 * link.span_symbols * (1 + link.roll_off)) + _SPARE_DIMENSIONS)
    cycles = np.linspace(*link.band_edges_hz, 2 * size) / link.working_rate_hz
    return tone_basis(cycles, link.tap_count)[0][:size]


def measure_block(
    link: LinkConfig,
    capture: RealArray,
    sent: ComplexArray,
    loss_symbols: int,
    latest_start: int | None = None,
) -> Blocks:
    """From one period of the loop that carries `sent`, with the moments of its first `loss_symbols`.

    `latest_start`, a sample, shortens the search for the first symbol.
    Raises `NoFrameError` for a capture that is stale, silent or broken in the middle.
    """
    step = link.samples_per_symbol
    samples = np.subtract(capture, capture.mean(dtype=np.float32), dtype=np.float32)
    if (
        len(capture) != len(sent) * step
        or not 0 < (power := float(samples @ samples) / len(samples)) < math.inf
    ):
        raise NoFrameError("the capture is silent or cut short")
    samples, start = _from_first_symbol(link, samples / math.sqrt(power), sent, latest_start or len(capture))
    _check_steady(filter_pair(samples[round(start) :], matched_taps(link), step)[: len(sent)], sent)

    interpolator, first = taps_at(link, np.ones(1, complex), start)
    shifted = np.array([np.convolve(row, interpolator.real) for row in band_basis(link)], np.float32)
    windows = sliding_window_view(samples[first:], shifted.shape[1])[::step][:loss_symbols]
    recent = sent[np.arange(loss_symbols)[:, None] - np.arange(FEEDBACK_TAPS + 1)]
    projected = np.ascontiguousarray(windows) @ shifted.T
    vectors = np.hstack([projected, recent.real, recent.imag], dtype=np.float32)

    golden = np.zeros(0) if broken_constraints(link) else FEATURE.to_float(features_of(link, capture))
    features = extract_features(link, clean(link, capture))
    moments = vectors.T @ vectors / loss_symbols
    return Blocks(features[None], golden[None], moments[None], np.zeros(1, bool))


def _from_first_symbol(
    link: LinkConfig, loop: FloatArray, sent: ComplexArray, latest_start: int
) -> tuple[FloatArray, float]:
    """The loop unrolled to hold every symbol's window, and where in it the first one starts."""
    margin = link.tap_count + 128  # room for the search for the exact start, and for any interpolator

    def unrolled(first: int, count: int) -> FloatArray:
        head = loop[first % len(loop) :][:count]
        return np.concatenate(
            [head, loop[: count - len(head)], loop[: max(0, count - len(head) - len(loop))]]
        )

    searched = unrolled(-margin, latest_start + _SYNC_SYMBOLS * link.samples_per_symbol + 3 * margin)
    found = matches(link, searched, sent[:_SYNC_SYMBOLS], [Convention()], CERTAIN)
    if not found:
        raise NoFrameError("the capture does not hold what was just sent")
    best = max(found, key=lambda match: match.significance)
    samples = unrolled(best.start - 2 * margin, len(loop) + 3 * margin)
    return samples, exact_start(link, samples, sent, margin)


def _check_steady(outputs: ComplexArray, sent: ComplexArray) -> None:
    """Lost samples, a dropout or a stale stretch change the CMF's gain in some piece of the block."""
    outputs, sent = (values.reshape(-1, _PIECE_SYMBOLS) for values in (outputs, sent))
    energies = np.sum(np.abs(sent) ** 2, axis=1)
    gains = np.sum(outputs * sent.conj(), axis=1) / energies
    noise = np.median(np.mean(np.abs(outputs - gains[:, None] * sent) ** 2, axis=1))
    allowed = _STEADY_SIGMAS * np.sqrt(noise / energies) + _STEADY_SHARE * abs(gains.mean())
    if (np.abs(gains - gains.mean()) > allowed).any():
        raise NoFrameError("the capture breaks off part of the way through")
