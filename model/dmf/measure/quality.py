"""EVM and bit errors."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from dmf.link.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation, nearest_labels


@dataclass
class ErrorPower:
    """Running sums from which the EVM follows, after the one complex gain that makes it least."""

    count: int = 0
    reference: float = 0.0
    error: float = 0.0
    cross: complex = 0j

    def add(self, symbols: ComplexArray, reference: ComplexArray) -> None:
        error = symbols - reference
        self.count += len(error)
        self.reference += float(np.vdot(reference, reference).real)
        self.error += float(np.vdot(error, error).real)
        self.cross += complex(np.vdot(reference, error))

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


def evm_percent(symbols: ComplexArray, reference: ComplexArray) -> float:
    power = ErrorPower()
    power.add(symbols.astype(complex) * unbiasing_gain(symbols, reference), reference)
    return power.evm_percent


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
    """The BER if the error were Gaussian, from each point's nearest neighbours. Bursts make the real one worse."""
    points = constellation(link)
    distance = np.abs(points[:, None] - points)
    least = distance[distance > 0].min()
    labels, neighbours = np.nonzero((distance > 0) & (distance < 1.1 * least))
    flips = np.bitwise_count(labels ^ neighbours).sum() / link.qam / link.bits_per_symbol
    return min(0.5, float(flips) * math.erfc(least / 2 * 10 ** (snr_db(evm) / 20)) / 2)
