"""EVM and bit errors."""

import math
from dataclasses import astuple, dataclass

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_labels


@dataclass
class ErrorPower:
    """Running sums from which the EVM follows, after the one complex gain that makes it least."""

    count: int = 0
    reference: float = 0.0
    error: float = 0.0
    cross: complex = 0j

    def add(self, symbols: ComplexArray, reference: ComplexArray) -> None:
        """Symbols that are exactly zero were lost, and are left out."""
        if len(symbols) != len(reference):
            raise ValueError(f"{len(symbols)} symbols cannot be compared with {len(reference)}")
        count, power, error, along, across = _error_sums(
            np.ascontiguousarray(symbols, np.complex64), np.ascontiguousarray(reference, np.complex64)
        )
        self.count += int(count)
        self.reference += power
        self.error += error
        self.cross += complex(along, across)

    def __add__(self, other: "ErrorPower") -> "ErrorPower":
        return ErrorPower(
            *(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True))
        )

    @property
    def evm_percent(self) -> float:
        """RMS error as a share of the reference's RMS. Its square is 1 / (1 + SNR)."""
        received = self.reference + 2 * self.cross.real + self.error
        if not self.reference or received <= 0:
            return 100.0 if self.reference else math.nan
        return 100 * math.sqrt(max(self.error - abs(self.cross) ** 2 / self.reference, 0) / received)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _error_sums(symbols: ComplexArray, reference: ComplexArray) -> tuple[float, ...]:
    sums = np.zeros(5)
    for at in range(0, len(symbols), 2048):  # float32 sums are quick, and exact enough over this many
        got, sent = symbols[at : at + 2048].view(np.float32), reference[at : at + 2048].view(np.float32)
        count = power = error = along = across = np.float32(0)
        for k in range(len(got) // 2):
            kept = np.float32((got[2 * k] != 0) | (got[2 * k + 1] != 0))
            i, q = sent[2 * k] * kept, sent[2 * k + 1] * kept
            miss_i, miss_q = got[2 * k] - i, got[2 * k + 1] - q
            count += kept
            power += i * i + q * q
            error += miss_i * miss_i + miss_q * miss_q
            along += i * miss_i + q * miss_q
            across += i * miss_q - q * miss_i
        for place, total in enumerate((count, power, error, along, across)):
            sums[place] += total
    return sums[0], sums[1], sums[2], sums[3], sums[4]


def evm_percent(symbols: ComplexArray, reference: ComplexArray) -> float:
    """As `ErrorPower` gives it, except that a lost symbol counts as an error."""
    power = ErrorPower()
    power.add(symbols * unbiasing_gain(symbols, reference), reference)
    lost = float(np.sum(np.abs(reference[symbols == 0]) ** 2))
    return (power + ErrorPower(0, lost, lost, -lost)).evm_percent


def unbiasing_gain(symbols: ComplexArray, reference: ComplexArray) -> complex:
    """The gain that centres each cloud of `symbols` on its point in `reference`, as a slicer needs."""
    overlap = complex(np.vdot(reference, symbols))
    return complex(np.vdot(reference, reference)) / overlap if overlap else 1


def snr_db(evm: float) -> float:
    """The unbiased SNR at the slicer, from an EVM in percent."""
    return 10 * math.log10(max(1e4 / max(evm**2, 1e-12) - 1, 1e-12))


def bit_errors(link: LinkConfig, symbols: ComplexArray, reference: ComplexArray) -> int:
    return int(np.bitwise_count(nearest_labels(link, symbols) ^ nearest_labels(link, reference)).sum())


def estimated_ber(link: LinkConfig, evm: float) -> float:
    """The BER if the error were Gaussian, from nearest neighbours. Bursts make the real one worse."""
    points = constellation(link)
    distance = np.abs(points[:, None] - points)
    least = distance[distance > 0].min()
    labels, neighbours = np.nonzero((distance > 0) & (distance < 1.1 * least))
    flips = np.bitwise_count(labels ^ neighbours).sum() / link.qam / link.bits_per_symbol
    return min(0.5, float(flips) * math.erfc(least / 2 * 10 ** (snr_db(evm) / 20)) / 2)
