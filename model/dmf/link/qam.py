"""Constellations and their bit labels."""

from functools import lru_cache

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

MAPPINGS = ("gray", "binary", "matlab", "matlab-binary")


@lru_cache(maxsize=64)
def constellation(link: LinkConfig) -> ComplexArray:
    """The link's points at unit mean power, indexed by label.

    A label's upper bits choose I and its lower bits Q, each Gray-coded from the most negative level.
    8-QAM is the 4 x 2 rectangle. 32- and 128-QAM are crosses, which no labelling can Gray-code fully.
    """
    points = np.array(link.constellation) if link.constellation else _grid(link.bits_per_symbol)
    points = points / np.sqrt(np.mean(np.abs(points) ** 2))
    points.flags.writeable = False
    return points


def square_side(link: LinkConfig) -> int:
    """Levels on each axis of a standard square constellation, and 0 for any other."""
    return 0 if link.constellation or link.bits_per_symbol % 2 else 1 << link.bits_per_symbol // 2


@lru_cache(maxsize=64)
def fourth_moment(link: LinkConfig) -> complex:
    """The mean fourth power of the points. It turns four times as far as they do."""
    return complex(np.mean(constellation(link) ** 4))


def constellation_name(link: LinkConfig) -> str:
    return f"the link's own {link.qam} points" if link.constellation else f"{link.qam}-QAM"


def mapped_points(link: LinkConfig, mapping: str) -> ComplexArray:
    """The point of each label under one of MAPPINGS. MATLAB's `qammod` counts Q from the top down."""
    if mapping not in MAPPINGS:
        raise DmfError(f"there is no mapping called {mapping!r}; choose from {', '.join(MAPPINGS)}.")
    points = constellation(link)
    if mapping != "gray" and not square_side(link):
        raise DmfError(f"the {mapping} mapping is for square QAM. Give a file of the points in label order.")
    points = np.sort_complex(points) if mapping.endswith("binary") else points
    return points.conj() if mapping.startswith("matlab") else points


def label_bits(width: int, labels: IntArray) -> IntArray:
    """Each label's bits, highest first: uint8 of shape (len(labels), width)."""
    every_label = np.arange(1 << width)[:, None] >> np.arange(width)[::-1] & 1
    return every_label.astype(np.uint8).take(labels, axis=0)


def bit_labels(width: int, bits: IntArray) -> IntArray:
    """The inverse of `label_bits`. `bits` may also be one row."""
    return bits.reshape(-1, width) @ (1 << np.arange(width)[::-1])


def random_symbols(link: LinkConfig, count: int, rng: np.random.Generator) -> ComplexArray:
    return constellation(link)[rng.integers(link.qam, size=count)]


def _gray_levels(bits: int) -> IntArray:
    """The odd-integer level of each Gray label."""
    rank = np.arange(1 << bits)
    return 2 * np.argsort(rank ^ (rank >> 1)) - rank[-1]


def _grid(bits: int) -> ComplexArray:
    i, q = np.meshgrid(_gray_levels((bits + 1) // 2), _gray_levels(bits // 2), indexing="ij")
    if bits % 2 and bits > 3:
        # Fold the rectangle's outer columns onto its top and bottom, keeping neighbours together.
        unit = 1 << (bits - 3) // 2
        outer, low = np.abs(i) > 3 * unit, np.abs(q) < unit
        folded_i = np.sign(i) * np.where(low, 4 * unit - np.abs(i), np.abs(i) - 2 * unit)
        folded_q = np.sign(q) * np.where(low, np.abs(q) + 2 * unit, 4 * unit - np.abs(q))
        i, q = np.where(outer, folded_i, i), np.where(outer, folded_q, q)
    return (i + 1j * q).ravel()
