"""The figures of one reception."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.measure import quality

Reference = Literal["known symbols", "decisions"]
LOST_BER = 0.5  # a lost symbol's bits can only be guessed
# One row for each frame. `bits` is 0 where `ber_in_lock` is an estimate. With no symbol in lock, that is NaN.
FRAME = np.dtype(
    [
        *((name, np.int64) for name in ("start", "bits", "bit_errors", "lost_symbols")),
        *((name, float) for name in ("ber", "ber_in_lock", "lost_share", "evm_percent")),
    ]
)


def overall_ber(ber_in_lock: float, lost_share: float) -> float:
    return (1 - lost_share) * ber_in_lock + lost_share * LOST_BER


@dataclass(frozen=True, eq=False)
class Score:
    """Preambles and idle rows are never scored. EVM, `bits` and `bit_errors` cover the rows in lock."""

    evm_percent: float
    evm_reference: Reference
    evm_symbols: int  # how many the EVM was measured on
    bit_errors: int
    bits: int  # 0 where no payload was known, so that none were counted
    ber_in_lock: float  # counted if `bits` is not 0, and otherwise an estimate
    gmi: float  # bits for each symbol that the LLRs carry, over the payload. Estimated if the BER is
    ngmi: float  # 1 - (the symbols' entropy - gmi) / bits per symbol: the highest code rate that could work
    symbol_count: int  # rows of the output
    payload_symbols: int  # rows that are neither preamble nor idle
    lost_symbols: int  # rows with no lock that are not idle, preambles included
    lost_share: float  # of the payload
    frames: np.ndarray  # (frames,) of FRAME
    idle_spans: IntArray  # (spans, 2): the first idle row, and the row after the last
    signal_ends_early: bool  # it stops for good, and not at the end of a burst
    payload_repeats: bool  # later frames carry the known payload too, so they were counted

    @property
    def ber(self) -> float:
        """Over every frame's payload, where a lost symbol has half of its bits wrong."""
        return overall_ber(self.ber_in_lock, self.lost_share)

    @property
    def ber_kind(self) -> Literal["counted", "estimated"]:
        return "counted" if self.bits else "estimated"

    @property
    def snr_db(self) -> float:
        return quality.snr_db(self.evm_percent)

    @property
    def frame_starts(self) -> IntArray:
        """Shape (frames,): the row of each preamble's first symbol."""
        return self.frames["start"]

    @property
    def idle_symbols(self) -> int:
        return int(np.diff(self.idle_spans).sum())
