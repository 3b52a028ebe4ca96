"""Known symbols, as a user has them, put on the scale of the unit-power constellation."""

from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import QAM_ORDERS, LinkConfig
from dmf.link.errors import DmfError
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_labels

FEWEST_KNOWN = 32
_SAMPLED = 2048  # symbols that are enough to tell a constellation and its scale


@dataclass(frozen=True)
class Known:
    """The frame's first symbols. A receiver may learn from `preamble`; the rest only score it."""

    symbols: ComplexArray
    train: int
    loops: bool = False  # known to repeat with no gap; a user's symbols may also turn out to

    @property
    def preamble(self) -> ComplexArray:
        return self.symbols[: self.train]


def scaled_known(link: LinkConfig, symbols: ComplexArray, train: int) -> ComplexArray:
    """Refuses another constellation's symbols. A preamble may be any sequence, as 4-QAM before 64-QAM."""
    if symbols.ndim != 1 or not np.issubdtype(symbols.dtype, np.number):
        raise DmfError(
            f"the known symbols must be one row of numbers, not {symbols.dtype} of shape {symbols.shape}."
        )
    if len(symbols) < FEWEST_KNOWN:
        raise DmfError(f"{len(symbols)} symbols are known; finding a frame takes {FEWEST_KNOWN} or more.")
    if not np.isfinite(symbols).all() or (symbols[:train] == symbols[0]).all():
        raise DmfError("the known symbols hold a value that is not finite, or begin with one value repeated.")
    symbols = symbols.astype(complex) / np.abs(symbols).max()
    has_payload = len(symbols) >= train + FEWEST_KNOWN
    sample = symbols[train:][:_SAMPLED] if has_payload else symbols
    gain = _gain_onto(link, sample, may_turn=has_payload or link.qam == 4)
    if gain is not None:
        return symbols * gain
    order = next((qam for qam in QAM_ORDERS if _gain_onto(link.with_qam(qam), sample, may_turn=True)), None)
    if order and (has_payload or order > 4):
        raise DmfError(
            f"the known symbols are {order}-QAM, but the receiver is set to {constellation_name(link)}. "
            f"Give --qam {order}."
        )
    if has_payload:
        raise DmfError(
            f"the known symbols do not lie on {constellation_name(link)} at any scale. "
            "List their points under `constellation` in a link file."
        )
    return symbols / np.sqrt(np.mean(np.abs(symbols) ** 2))


def constellation_name(link: LinkConfig) -> str:
    return f"the link's own {link.qam} points" if link.constellation else f"{link.qam}-QAM"


def other_orders(link: LinkConfig) -> list[LinkConfig]:
    return [link.with_qam(qam) for qam in QAM_ORDERS if qam != link.qam or link.constellation]


def _gain_onto(link: LinkConfig, sample: ComplexArray, may_turn: bool) -> complex | None:
    """The gain that puts every symbol on a point, with the power and variety of random symbols."""
    points = constellation(link)
    if not sample.any():
        return None
    gains = points[points != 0] / sample[np.abs(sample).argmax()]
    log_power = np.log(np.abs(gains) ** 2 * np.mean(np.abs(sample) ** 2))
    plausible = np.abs(log_power) < 4 / np.sqrt(len(sample)) + 0.05
    allowed = plausible & (may_turn | (np.abs(np.angle(gains)) < 0.02))
    tolerance = 0.1 * np.sort(np.abs(points - points[0]))[1]
    fewest_used = -0.55 * link.qam * np.expm1(-len(sample) / link.qam)
    for gain in sorted(gains[allowed], key=lambda gain: abs(np.angle(gain))):
        nearest = points[nearest_labels(link, gain * sample)]
        if np.abs(gain * sample - nearest).max() < tolerance and len(np.unique(nearest)) > fewest_used:
            return complex(np.vdot(sample, nearest) / np.vdot(sample, sample))
    return None
