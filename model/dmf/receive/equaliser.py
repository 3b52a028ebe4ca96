"""A filter pair with its feedback taps, and the error at which its eye counts as closed."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation


@lru_cache(maxsize=64)
def closed_eye_error(link: LinkConfig) -> float:
    """The mean squared error against decisions of values spread evenly between the points."""
    points = constellation(link)
    return float(np.sort(np.abs(points[:, None] - points), axis=1)[:, 1].mean() ** 2 / 6)


@dataclass(frozen=True)
class Equaliser:
    """Symbol k is `window @ taps - feedback @ [decision k-1, decision k-2, ...]`."""

    taps: ComplexArray
    feedback: ComplexArray

    @property
    def forward_power(self) -> float:
        """What the filter pair puts out when the symbols come out right, noise aside."""
        return 1 + float(np.vdot(self.feedback, self.feedback).real)
