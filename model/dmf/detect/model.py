"""A link's distortion, and taking it out of a window of symbols.

The decisions of every band are sent again through the model. What it makes of them that is not linear is
subtracted from each band, which is then decided again. Better decisions give a better prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dmf.detect.distortion import Distortion
from dmf.detect.heard import Heard
from dmf.detect.second_filter import SecondFilter
from dmf.detect.terms import Filters
from dmf.detect.waves import Pulses
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.sequence import SAME_POINT

_MOST_PASSES = 6
_FEW_ROWS = 1e-3  # the share that may change in the last pass, or be left stuck


@dataclass(frozen=True, eq=False)
class BandModel:
    feedback: ComplexArray  # with which the pair's output is rebuilt from the slicer's input
    distortion: Distortion
    second: SecondFilter


@dataclass(frozen=True, eq=False)
class Model:
    """A band in which cancelling does not help has None."""

    pulses: Pulses
    bands: Sequence[BandModel | None]

    def cancel(self, window: Sequence[Heard]) -> list[Heard]:
        """For rows that it was not fitted to."""
        pairs = zip(window, self.bands, strict=True)
        return self.settled(
            window, [narrow_forward(heard, band.feedback) if band else heard.symbols for heard, band in pairs]
        )

    def settled(self, window: Sequence[Heard], forwards: Sequence[ComplexArray]) -> list[Heard]:
        """Pass over the window until the decisions stand.

        At a saturated peak, wrong decisions can predict a distortion that nearly bears them out. Such rows
        are sent again undecided, which lets them drift free. The last pass sends only decisions.
        """
        few = _FEW_ROWS * len(window) * len(window[0].symbols)
        symbols, was_loose = [heard.decided for heard in window], False
        for passes_left in reversed(range(_MOST_PASSES)):
            earlier, window = window, self._passed(window, forwards, symbols)
            changes = sum(
                np.count_nonzero(np.abs(new.decided - old.decided) ** 2 > SAME_POINT)
                for new, old in zip(window, earlier, strict=True)
            )
            stuck = [heard.stuck_rows() for heard in window]
            count = sum(map(np.count_nonzero, stuck))
            is_loose = passes_left > 1 and count > few
            if changes < few and not (is_loose or was_loose):
                break
            symbols = [
                np.where(rows, heard.symbols, heard.decided) if is_loose else heard.decided
                for heard, rows in zip(window, stuck, strict=True)
            ]
            was_loose = is_loose
        return list(window)

    def _passed(
        self, window: Sequence[Heard], forwards: Sequence[ComplexArray], symbols: Sequence[ComplexArray]
    ) -> list[Heard]:
        results, sent = list(window), as_sent(window, symbols)
        waves = self.pulses.waves(sent)
        for number, (heard, band) in enumerate(zip(window, self.bands, strict=True)):
            if band:
                predicted = band.distortion.predicted(filters_for(heard, waves), waves, sent[:, number])
                results[number] = decided_again(
                    heard, forwards[number], heard.as_heard(predicted), band.second
                )
        return results


def decided_again(
    heard: Heard, forward: ComplexArray, predicted: ComplexArray, second: SecondFilter
) -> Heard:
    in_lock = heard.symbols != 0
    cleaned, decided = forward - predicted * in_lock, heard.decided.copy()
    symbols = second.slicer_input(cleaned, decided) * in_lock
    heard.detector.improve(symbols, decided, second.feedback, heard.starts)
    share = np.vdot(predicted, predicted * in_lock).real / np.vdot(cleaned, cleaned).real
    return replace(
        heard, symbols=symbols, decided=decided, feedback=second.feedback, distortion_share=float(share)
    )


def narrow_forward(heard: Heard, feedback: ComplexArray) -> ComplexArray:
    """Taps that were fitted to distortion cancel a little of it from beside the band, and let in noise."""
    return heard.forward(feedback) - heard.beside_band()


def as_sent(window: Sequence[Heard], symbols: Sequence[ComplexArray] | None = None) -> ComplexArray:
    """Shape (count, bands): each band's symbols, by default its decisions, as equation 5 would send them."""
    symbols = symbols or [heard.decided for heard in window]
    return np.column_stack([heard.as_sent(own) for heard, own in zip(window, symbols, strict=True)])


def filters_for(heard: Heard, waves: FloatArray) -> Filters:
    return Filters(heard.link, waves.shape[1] // len(heard.symbols))
