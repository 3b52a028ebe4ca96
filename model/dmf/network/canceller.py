"""A trained canceller: the integer weights that the core loads, and the link that they are for."""

import hashlib
from dataclasses import dataclass

from dmf.dsp.arrays import IntArray
from dmf.link.config import LinkConfig

KIND = "canceller"


@dataclass(frozen=True, eq=False)
class Canceller:
    """`weights` has shape (10, units, 2), as `dmf.golden.core.canceller` describes."""

    link: LinkConfig
    weights: IntArray

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.weights.astype("<i2").tobytes()).hexdigest()

    def differences(self, link: LinkConfig) -> list[str]:
        """Why it would not suit `link`: empty if it would. The frame does not matter."""
        if link.bands:
            return ["it serves one band"]
        order = [f"qam is {self.link.qam}, not {link.qam}"] * (self.link.qam != link.qam)
        return self.link.pulse_differences(link) + order
