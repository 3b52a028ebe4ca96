"""The BER that Gaussian noise would give."""

import math

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.link.known import Known
from dmf.link.qam import constellation
from dmf.measure.quality import snr_db

_NEIGHBOUR = 1.1  # of the least distance, within which points are taken to be confused


def estimated_ber(link: LinkConfig, known: Known, evms_percent: FloatArray) -> FloatArray:
    """The BER for each EVM against true symbols, from nearest neighbours."""
    points = constellation(link)
    labels, distance = known.labels(link, points), np.abs(points[:, None] - points)
    least = distance[distance > 0].min()
    own, neighbours = np.nonzero((distance > 0) & (distance < _NEIGHBOUR * least))
    flips = np.bitwise_count(labels[own] ^ labels[neighbours]).sum() / link.qam / link.bits_per_symbol
    tails = np.array([math.erfc(least / 2 * 10 ** (snr_db(evm) / 20)) / 2 for evm in evms_percent])
    return np.minimum(flips * tails, 0.5)
