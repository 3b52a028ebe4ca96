"""What no receiver can beat, in white Gaussian noise."""

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.link.known import Known
from dmf.link.pulse import pulse
from dmf.link.qam import constellation, label_bits
from dmf.measure.estimate import estimated_ber

_SEARCHED_DB = np.arange(-10, 100, 0.05)
_NODES = 24  # on each axis of the noise


def matched_filter_bers(link: LinkConfig, channel: FloatArray, esn0s_db: FloatArray) -> FloatArray:
    """The BER of one symbol sent alone, so that the channel takes energy but causes no interference."""
    energy = np.sum(np.abs(np.convolve(pulse(link), channel)) ** 2) / 2
    evms = 100 / np.sqrt(1 + energy * 10 ** (np.asarray(esn0s_db) / 10))
    return estimated_ber(link, Known(constellation(link), 0), evms)


def matched_filter_esn0_db(link: LinkConfig, channel: FloatArray, ber: float) -> float:
    """The Es/N0 at which that bound reaches a BER."""
    return float(np.interp(-ber, -matched_filter_bers(link, channel, _SEARCHED_DB), _SEARCHED_DB))


def flat_gmi(link: LinkConfig, esn0_db: float, shares: FloatArray | None = None) -> float:
    """In bits a symbol, by Gauss-Hermite quadrature. `shares` gives each point's probability."""
    points, noise = constellation(link), 10 ** (-esn0_db / 10)
    shares = np.full(link.qam, 1 / link.qam) if shares is None else shares
    nodes, weights = np.polynomial.hermite.hermgauss(_NODES)
    offsets, chances = (
        np.sqrt(noise) * (nodes[:, None] + 1j * nodes).ravel(),
        np.outer(weights, weights).ravel() / np.pi,
    )
    bits, gmi = label_bits(link.bits_per_symbol, np.arange(link.qam)), -shares @ np.log2(shares)
    for point, share, own in zip(points, shares, bits, strict=True):
        likelihoods = shares * np.exp(-(np.abs((point + offsets)[:, None] - points) ** 2) / noise)
        gmi += (
            share
            * chances
            @ np.log2(likelihoods @ (bits == own) / likelihoods.sum(axis=1)[:, None]).sum(axis=1)
        )
    return float(gmi)
