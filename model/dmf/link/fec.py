"""The forward error correction that a link is judged against. dmf does none itself."""

import math
from dataclasses import dataclass

from dmf.link.errors import DmfError


@dataclass(frozen=True)
class Fec:
    """A code that corrects any BER up to `limit`. The default is the usual hard-decision one."""

    limit: float = 3.8e-3
    overhead_percent: float = 7.0

    def __post_init__(self) -> None:
        if not (0 < self.limit < 0.5 and 0 <= self.overhead_percent < math.inf):
            raise DmfError("the FEC limit is a BER between 0 and 0.5, and its overhead is 0% or more.")
