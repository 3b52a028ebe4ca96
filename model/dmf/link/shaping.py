"""How likely each point of a constellation is, as counts of symbols show it."""

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation

_EVEN_SIGMAS = 10  # by chi-squared: how uneven the counts must be to count as shaped
_RAREST = 1e-3  # of an even share: no point is taken to be less likely


def point_shares(link: LinkConfig, counts: FloatArray) -> FloatArray:
    """Each label's probability, shape (qam,). It depends only on the point's power, as in any shaping."""
    powers, rings = np.unique(np.round(np.abs(constellation(link)) ** 2, 6), return_inverse=True)
    sizes, even = np.bincount(rings), counts.sum() / link.qam + 1e-9
    means = np.bincount(rings, counts) / sizes
    if (sizes * (means - even) ** 2).sum() / even < len(powers) + _EVEN_SIGMAS * np.sqrt(2 * len(powers)):
        return np.full(link.qam, 1 / link.qam)
    shares = np.maximum(means[rings], _RAREST * even)
    return shares / shares.sum()


def entropy_bits(shares: FloatArray) -> float:
    return float(-shares @ np.log2(shares))
