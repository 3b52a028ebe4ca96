"""How far a measured BER or EVM may be from the true one."""

import numpy as np
from scipy.special import betaincinv, gammaincinv

CONFIDENCE = 0.95


def ber_bounds(errors: int, bits: int) -> tuple[float, float]:
    """The two-sided Clopper-Pearson interval, which takes errors to be independent."""
    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(errors, bits - errors + 1, tail) if errors else 0
    high = betaincinv(errors + 1, bits - errors, 1 - tail) if errors < bits else 1
    return float(low), float(high)


def evm_bounds(evm_percent: float, symbols: int) -> tuple[float, float]:
    """The chi-squared interval, which takes each symbol's error to be independent and Gaussian."""
    tail = (1 - CONFIDENCE) / 2
    low, high = evm_percent * np.sqrt(symbols / gammaincinv(symbols, [1 - tail, tail]))
    return float(low), float(high)
