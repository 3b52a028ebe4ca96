"""Known symbols, as a user has them, put on the scale of the unit-power constellation."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.link.config import QAM_ORDERS, LinkConfig
from dmf.link.errors import DmfError
from dmf.link.qam import constellation, constellation_name, mapped_points
from dmf.link.slicer import nearest_labels, nearest_points

FEWEST_KNOWN = 32  # symbols: a shorter preamble matches random data too often
_DECIMALS = 4  # of symbols scaled to a peak of 1, at which two count as the same
_MOST_DISTINCT = 4096  # symbols that are checked: more than the largest constellation has points
_NEAR = 0.1  # of the points' spacing: how far from its point a symbol may be, as when saved with few digits
_EXACT = 0.01  # the same, for the scale in a file to be taken as it stands
_POWER_SIGMAS, _POWER_SLACK = 4, 0.05  # by how much, in nepers, random symbols' power may miss 1
_LEAST_VARIETY = 0.55  # of the number of points that random symbols would use
_UNTURNED = 0.02  # radians


@dataclass(frozen=True)
class Known:
    """The frame's first symbols. A receiver may learn from `preamble`; the rest serve sync and scoring."""

    symbols: ComplexArray  # (count,)
    train: int
    loops: bool = False  # known to repeat with no gap; a user's symbols may also turn out to
    is_scaled: bool = True  # if not, the preamble lies on no points, and may differ in level from the payload
    bit_labels: IntArray | None = None  # (qam,): the transmitter's label for each of the link's own

    @property
    def preamble(self) -> ComplexArray:
        return self.symbols[: self.train]

    @property
    def has_payload(self) -> bool:
        return len(self.symbols) > self.train

    def labels(self, link: LinkConfig, symbols: ComplexArray) -> IntArray:
        """The transmitter's label for the point nearest to each symbol."""
        labels = nearest_labels(link, symbols)
        return labels if self.bit_labels is None else self.bit_labels[labels]

    def with_mapping(self, link: LinkConfig, mapping: str | ArrayLike | None, turn: complex = 1) -> "Known":
        """`mapping` is a name or the points in label order, and `turn` takes those onto the link's."""
        if mapping is None:
            return self
        points = mapped_points(link, mapping) if isinstance(mapping, str) else turn * np.ravel(mapping)
        points = points / (np.sqrt(np.mean(np.abs(points) ** 2)) or 1)
        own = nearest_labels(link, points)
        if not np.array_equal(np.sort(own), range(link.qam)) or not _lies_on(link, points, _NEAR):
            raise DmfError(
                f"the mapping must list each point of {constellation_name(link)} once. Check --qam, "
                "or list the points under `constellation` in a link file."
            )
        return replace(self, bit_labels=np.argsort(own).astype(np.uint16))


def scaled_known(
    link: LinkConfig, symbols: ComplexArray, train: int, mapping: str | ArrayLike | None = None
) -> Known:
    """Refuses another constellation's symbols. A preamble may be any sequence, as 4-QAM before 64-QAM."""
    if symbols.ndim != 1 or not np.issubdtype(symbols.dtype, np.number):
        raise DmfError(
            f"the known symbols must be one row of numbers, not {symbols.dtype} of shape {symbols.shape}."
        )
    if len(symbols) < FEWEST_KNOWN:
        raise DmfError(f"{len(symbols)} symbols are known; finding a frame takes {FEWEST_KNOWN} or more.")
    if not np.isfinite(symbols).all() or (symbols[:train] == symbols[0]).all():
        raise DmfError("the known symbols hold a value that is not finite, or begin with one value repeated.")
    symbols = symbols.astype(complex)
    has_payload = len(symbols) >= train + FEWEST_KNOWN
    gain = _gain(link, symbols[train:] if has_payload else symbols, has_payload)
    scaled = symbols * (gain or 1 / np.sqrt(np.mean(np.abs(symbols) ** 2)))
    known = Known(scaled, min(train, len(symbols)), is_scaled=gain is not None)
    return known.with_mapping(link, mapping, gain or 1)


def other_orders(link: LinkConfig) -> list[LinkConfig]:
    return [link.with_qam(qam) for qam in QAM_ORDERS if qam != link.qam or link.constellation]


def _gain(link: LinkConfig, symbols: ComplexArray, is_payload: bool) -> complex | None:
    """What puts the symbols on the link's points. None for a preamble that has no certain scale.

    Shaped or unscrambled symbols have neither the power nor the variety of random ones. They are accepted
    unless they are the random symbols of another order, since a small grid lies within every larger one.
    """
    peak = np.abs(symbols).max() or 1
    distinct = peak * np.unique(np.round(symbols / peak, _DECIMALS))
    distinct = distinct[np.argsort(-np.abs(distinct))][:: 1 + len(distinct) // _MOST_DISTINCT]
    if _lies_on(link, distinct, _EXACT):
        return 1
    gains = _gains_onto(link, distinct, may_turn=is_payload or link.qam == 4)
    if usual := [gain for gain in gains if _looks_random(link, gain * symbols)]:
        return usual[0]
    if len(distinct) <= 4 and not is_payload:
        grid_unit = np.abs(constellation(link).real).min()  # whole levels, such as 3 + 3j, state their scale
        return grid_unit if peak > 2 and _lies_on(link, grid_unit * distinct, _EXACT) else None
    fitting = {other: _gains_onto(other, distinct, may_turn=True) for other in other_orders(link)}
    rivals = [other for other in fitting if any(_looks_random(other, g * symbols) for g in fitting[other])]
    if gains and not rivals:
        return gains[0]
    for other in rivals or [other for other in fitting if fitting[other]]:
        raise DmfError(
            f"the known symbols are {other.qam}-QAM, but the receiver is set to {constellation_name(link)}. "
            f"Give --qam {other.qam}."
        )
    if is_payload:
        raise DmfError(
            f"the known symbols do not lie on {constellation_name(link)} at any scale. "
            "List their points under `constellation` in a link file."
        )
    return None


def _lies_on(link: LinkConfig, symbols: ComplexArray, tolerance: float) -> bool:
    points = constellation(link)
    spacing = np.sort(np.abs(points - points[0]))[1]
    return bool(np.abs(symbols - nearest_points(link, symbols)).max() < tolerance * spacing)


def _gains_onto(link: LinkConfig, distinct: ComplexArray, may_turn: bool) -> list[complex]:
    """Each gain that puts all the symbols, largest first, on points: the least turn, then the largest."""
    points = constellation(link)
    gains = points[points != 0] / distinct[0] if distinct[0] else points[:0]
    gains = gains[may_turn | (np.abs(np.angle(gains)) < _UNTURNED)]
    gains = sorted(gains, key=lambda gain: (abs(np.angle(gain)) // _UNTURNED, -abs(gain)))
    return [
        complex(np.vdot(distinct, nearest_points(link, gain * distinct)) / np.vdot(distinct, distinct))
        for gain in gains
        if _lies_on(link, gain * distinct, _NEAR)
    ]


def _looks_random(link: LinkConfig, symbols: ComplexArray) -> bool:
    """Whether symbols on the link's points have the power and the variety of evenly drawn ones."""
    power_error = abs(np.log(np.mean(np.abs(symbols) ** 2)))
    expected_variety = -link.qam * np.expm1(-len(symbols) / link.qam)
    return bool(
        power_error < _POWER_SIGMAS / np.sqrt(len(symbols)) + _POWER_SLACK
        and len(np.unique(nearest_labels(link, symbols))) > _LEAST_VARIETY * expected_variety
    )
