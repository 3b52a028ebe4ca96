"""EVM and bit errors."""

import math

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.least_squares import unbiasing_gain
from dmf.link.config import LinkConfig
from dmf.link.slicer import nearest_labels

# Sums over symbols, from which the EVM follows. The last two are the error's overlap with the reference.
COUNT, REFERENCE, ERROR, ALONG, ACROSS = range(ERROR_SUMS := 5)
_SINGLE_PRECISION_RUN = 2048  # symbols: float32 sums are quick, and exact enough over this many


@numba.njit(cache=True, nogil=True, fastmath=True)
def add_error_sums(symbols: ComplexArray, reference: ComplexArray, sums: FloatArray) -> None:
    """Both are complex64. Symbols that are exactly zero were lost, and are left out."""
    for at in range(0, len(symbols), _SINGLE_PRECISION_RUN):
        got = symbols[at : at + _SINGLE_PRECISION_RUN].view(np.float32)
        sent = reference[at : at + _SINGLE_PRECISION_RUN].view(np.float32)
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


def evm_from_sums(sums: FloatArray) -> FloatArray:
    """RMS error in percent of the reference's RMS, after the one complex gain that makes it least.

    `sums` is (..., ERROR_SUMS or more). With no symbols the result is NaN. Its square is 1 / (1 + SNR).
    """
    reference, error, along, across = (sums[..., k] for k in (REFERENCE, ERROR, ALONG, ACROSS))
    received = reference + 2 * along + error
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.maximum(error - (along**2 + across**2) / reference, 0) / received
    return 100 * np.sqrt(np.where((received > 0) | (reference == 0), share, 1))


def evm_percent(symbols: ComplexArray, reference: ComplexArray) -> float:
    """As `evm_from_sums` gives it, for two rows of one length, except that a lost symbol is an error."""
    lost = float(np.sum(np.abs(reference[symbols == 0]) ** 2))
    sums = np.array([0, lost, lost, -lost, 0])
    unbiased = symbols * unbiasing_gain(symbols, reference)
    add_error_sums(unbiased.astype(np.complex64), reference.astype(np.complex64), sums)
    return float(evm_from_sums(sums))


def snr_db(evm: float) -> float:
    """The unbiased SNR at the slicer, from an EVM in percent."""
    return 10 * math.log10(max(1e4 / max(evm**2, 1e-12) - 1, 1e-12))


def bit_errors(link: LinkConfig, symbols: ComplexArray, reference: ComplexArray) -> int:
    return int(np.bitwise_count(nearest_labels(link, symbols) ^ nearest_labels(link, reference)).sum())
