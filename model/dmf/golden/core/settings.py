"""What the core's registers hold, and their meaning."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.golden.core import dimensions as d
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.frame import frame_symbols

QAM_ORDERS = (4, 16, 64)  # by their code
CLOCK_RATE_FRACTION = 16  # of `clock_rate`, which is in samples per block
_MEAN_SQUARE_LEVELS = {4: 32, 16: 40, 64: 42}


class Mode(IntEnum):
    ADAPTIVE = 0
    BLIND = 1  # predicted taps, never refined
    MATCHED = 2  # the CMF
    MANUAL = 3  # the override taps


class Source(IntEnum):
    """The guard's candidates, in the order that it tries them."""

    CURRENT = 0
    PREDICTED = 1
    MATCHED = 2
    OVERRIDE = 3


@dataclass(frozen=True, eq=False)
class Settings:
    """`preamble` holds I and Q levels, shape (64, 2). `override` is (taps + 6, 2): `TAP`, then `FEEDBACK`."""

    qam: int
    preamble: IntArray
    mode: Mode = Mode.ADAPTIVE
    override: IntArray | None = None

    @property
    def qam_code(self) -> int:
        return QAM_ORDERS.index(self.qam)

    @property
    def preamble_word(self) -> int:
        return sum((int(level) & 15) << 4 * n for n, level in enumerate(self.preamble.ravel()))

    @classmethod
    def for_link(
        cls, link: LinkConfig, mode: Mode = Mode.ADAPTIVE, override: IntArray | None = None
    ) -> "Settings":
        """For the product's own frame."""
        return cls(link.qam, preamble_levels(frame_symbols(link), link.qam), mode, override)

    @classmethod
    def from_registers(
        cls, mode: int, qam_code: int, preamble_word: int, override: IntArray | None = None
    ) -> "Settings":
        levels = [((preamble_word >> 4 * n & 15) ^ 8) - 8 for n in range(2 * d.PREAMBLE_SYMBOLS)]
        return cls(QAM_ORDERS[min(qam_code, 2)], np.reshape(levels, (-1, 2)), Mode(mode), override)


def symbol_scale(qam: int) -> float:
    """The slicer's codes for a magnitude of 1 on the unit-power constellation."""
    return math.sqrt(_MEAN_SQUARE_LEVELS[qam]) * 2**d.LEVEL_SHIFT


def symbol_values(symbols: Any, qam: int) -> ComplexArray:
    """The core's output, an array of `state.SYMBOL`, on the unit-power constellation, as complex64."""
    parts = np.stack([symbols["i"], symbols["q"]], axis=1).astype(np.float32)
    return (parts * np.float32(1 / symbol_scale(qam))).view(np.complex64)[:, 0]


def preamble_levels(symbols: ComplexArray, qam: int) -> IntArray:
    """The first 64 of `symbols`, which lie on the unit-power constellation, as the nearest levels."""
    if len(symbols) < d.PREAMBLE_SYMBOLS:
        raise DmfError(
            f"{len(symbols)} symbols are known, and the core needs a preamble of {d.PREAMBLE_SYMBOLS}. "
            "Give more, or decode in floating point."
        )
    head = symbols[: d.PREAMBLE_SYMBOLS] * symbol_scale(qam) / 2**d.LEVEL_SHIFT
    return np.rint(np.stack([head.real, head.imag], axis=1)).clip(-7, 7).astype(np.int64)


def evm_percent(error_power: int, qam: int) -> float:
    """The EVM against decisions that the core's `error_power` stands for."""
    return 100 * math.sqrt(error_power / (d.WINDOW_BLOCKS * d.UPDATE_SYMBOLS)) / symbol_scale(qam)


def clock_ppm(link: LinkConfig, clock_rate: int) -> float:
    """How much faster the transmitter's clock runs than the converter's."""
    return -1e6 * clock_rate / 2**CLOCK_RATE_FRACTION / (d.UPDATE_SYMBOLS * link.samples_per_symbol)
