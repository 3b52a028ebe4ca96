"""The inputs of the Volterra baseline: products of the received samples, each through a few filters."""

import math
from functools import reduce

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.engines.tracking.retiming import projected
from dmf.link.config import LinkConfig

# Of the wave (0) and its slope (1). A filter can take a slope itself, so other products would add nothing.
PRODUCTS = ((0, 0), (0, 0, 0), (1, 1), (0, 1, 1), (1, 1, 1), (0, 0, 0, 0), (0, 0, 0, 0, 0))
_OVERSAMPLING = 5  # times the band's top
_LAG_STEP = 2  # of those samples, between the lags at which the wave is also multiplied by itself
_SMOOTHING = 1e-3  # the ridge with which tones are fitted to a window


class Kernels:
    """`filters`, (tap_count, size), are complex. `reach` is the wave's low-pass, over the band's top."""

    def __init__(
        self,
        link: LinkConfig,
        filters: ComplexArray,
        products: int,
        lags: int,
        reach: float,
        example: FloatArray,
    ) -> None:
        top = link.band_edges_hz[1] / link.working_rate_hz
        turns = 2 * np.pi * np.linspace(0, min(reach * top, 0.5), math.ceil(4 * reach * top * link.tap_count))
        times = np.arange(0, link.tap_count - 1, 1 / (_OVERSAMPLING * top))
        coarse, fine = (np.exp(1j * np.outer(each, turns)) for each in (np.arange(link.tap_count), times))
        tones = coarse.view(float)
        amplitudes = tones @ np.linalg.inv(
            tones.T @ tones + _SMOOTHING * link.tap_count * np.eye(tones.shape[1])
        )
        maps = [amplitudes @ each.view(float).T for each in (fine, 1j * turns * fine)]
        self._products = PRODUCTS[:products]
        self._lags = np.arange(_LAG_STEP, len(times) // 2, _LAG_STEP)[:lags]
        self._maps = np.hstack([each / ((example @ each).std() + 1e-30) for each in maps]).astype(np.float32)
        self._filters = np.ascontiguousarray(maps[0].T @ filters, np.complex64).view(np.float32)
        self._filters /= np.abs(example @ self._maps[:, : len(times)] @ self._filters).mean() + 1e-30

    def inputs(self, windows: FloatArray) -> ComplexArray:
        """Shape (symbols, (products + lags) * size), each scaled to about the same size."""
        waves = np.split(projected(windows, self._maps), 2, axis=1)
        columns = [
            reduce(np.multiply, (waves[n] for n in factors)) @ self._filters / np.float32(2.5 ** len(factors))
            for factors in self._products
        ]
        for lag in self._lags:
            columns.append(
                waves[0][:, lag:]
                * waves[0][:, :-lag]
                @ self._filters[lag // 2 :][: -(lag - lag // 2)]
                / np.float32(2.5**2)
            )
        return np.hstack(columns).view(np.complex64)
