"""The product's own frame: a preamble, then a PRBS payload that restarts in every frame."""

from hashlib import shake_128

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.qam import bit_labels, constellation
from dmf.link.slicer import nearest_labels

PRBS_LAGS = (23, 18)  # bit[n] = bit[n - 23] ^ bit[n - 18]
PAYLOAD_SEED = 0x5A3C96
_BAND_STRIDE = 0x1E3779  # moves the seed, so that no two bands carry the same symbols


def prbs(seed: int, count: int) -> IntArray:
    """`count` bits of PRBS-23. The first 23 are the seed's, least significant first."""
    far, near = PRBS_LAGS
    bits = np.empty(max(count, far), np.uint8)
    bits[:far] = (seed >> np.arange(far)) & 1
    done = far
    while done < count:
        if done >= 2 * far:  # squaring the polynomial doubles its lags
            far, near = 2 * far, 2 * near
        step = min(near, count - done)
        bits[done : done + step] = bits[done - far :][:step] ^ bits[done - near :][:step]
        done += step
    return bits[:count]


def frame_labels(link: LinkConfig, band: int = 0) -> IntArray:
    """The labels of one frame of a single-band link. A payload label takes its highest bit first.

    The preamble is one 4-QAM pattern at every order, moved to the constellation's nearest points. It comes
    from a hash, because a PRBS holds near copies of its own stretches that a receiver could mistake for it.
    """
    pattern = shake_128(f"dmf preamble {band}".encode()).digest(2 * link.preamble_symbols)
    signs = 2.0 * (np.frombuffer(pattern, np.uint8) & 1) - 1
    preamble = nearest_labels(link, signs.view(complex) / np.sqrt(2))
    width = link.bits_per_symbol
    bits = prbs(PAYLOAD_SEED + band * _BAND_STRIDE, width * (link.frame_symbols - link.preamble_symbols))
    return np.concatenate([preamble, bit_labels(width, bits)])


def frame_symbols(link: LinkConfig, band: int = 0) -> ComplexArray:
    """The symbols of one frame. `band` counts from 0 and chooses among the link's bands."""
    single = link.split()[band]
    return constellation(single)[frame_labels(single, band)]
