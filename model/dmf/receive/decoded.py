"""What every receiver hands back, before it is scored."""

from dataclasses import dataclass, field

import numpy as np

from dmf.link.arrays import ComplexArray


@dataclass
class Decoded:
    """The slicer's input from the first known symbol onwards, on the unit-power constellation's scale.

    Symbol k is `window @ taps - feedback_taps @ [decision k-1, decision k-2, ...]`, up to one complex gain.
    A symbol that passed while the receiver had no lock is exactly zero.
    """

    symbols: ComplexArray
    start_sample: float  # where the first symbol's window starts, at the working rate
    taps: ComplexArray
    feedback_taps: ComplexArray = field(default_factory=lambda: np.zeros(0, complex))
    clock_ppm: float | None = None
    notes: list[str] = field(default_factory=list)  # sentences for the user
