"""Decisions on a link's constellation."""

from functools import lru_cache

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.dsp.slicer import Slicer, label_all, make_slicer
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation, square_side


@lru_cache(maxsize=64)
def link_slicer(link: LinkConfig) -> Slicer:
    return make_slicer(constellation(link), square_side(link))


def nearest_labels(link: LinkConfig, symbols: ComplexArray) -> IntArray:
    """The label of the point nearest to each symbol."""
    return label_all(link_slicer(link), symbols)


def nearest_points(link: LinkConfig, symbols: ComplexArray) -> ComplexArray:
    return constellation(link)[nearest_labels(link, symbols)]


@lru_cache(maxsize=64)
def closed_eye_error(link: LinkConfig) -> float:
    """The mean squared error against decisions of values spread evenly between the points."""
    points = constellation(link)
    return float(np.sort(np.abs(points[:, None] - points), axis=1)[:, 1].mean() ** 2 / 6)
