"""The values that the paper (P. A. Haigh, arXiv 2602.07169) gives in its text, all for 4-QAM."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quote:
    """EVMs in percent. Where the paper gives only a bound, `signs` says which, and we choose the power."""

    cutoff: float
    power_dbm: float
    cmf: float
    deformed: float
    signs: tuple[str, str] = ("", "")


QUOTES = (
    Quote(0.5, 5.0, 50, 30, (">", "<")),
    Quote(0.7, -8.5, 36.5, 19.8),
    Quote(0.75, -12.5, 28.6, 19.2),
    Quote(0.9, -7.5, 10, 10, ("<", "<")),
)
REGION_A_DBM = (-15, -8)  # where the paper finds the deformed filter's gain to be greatest
CUTOFFS_16_QAM = (0.75, 0.8, 0.9)

# Its CMF values at 0.7 and 0.75 fit the band limit applied twice, at this Es/N0.
TWICE_LIMITED_ESN0_DB = 15.0
