"""The last step of every receiver: final decisions and their LLRs, with the noise and the prior learnt."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from dmf.detect.noise import Noise
from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.dsp.feedback import BLOCK
from dmf.dsp.sequence import SURE_LLR, Effort, Labelling, detect, sure_error
from dmf.dsp.slicer import label_all
from dmf.link.config import LinkConfig
from dmf.link.decoded import Decoded
from dmf.link.known import Known
from dmf.link.qam import constellation
from dmf.link.shaping import point_shares
from dmf.link.slicer import link_slicer

_MOST_PATHS = 24
# The search's margin in nats, against the points' squared spacing over the noise. That is 13 at the FEC
# limit, where more would gain little. On a cleaner link, errors come from dropping the right path.
_MARGINS = ((13, 30), (9.0, SURE_LLR))
_HARD = Effort(5.0, 8)  # for decisions that only a canceller sees
_SHAPING_COST = 4.0  # nats: the most by which shaping favours a point over its neighbour
_NO_FEEDBACK = np.zeros((2, 0), np.complex64)
_WORTH_TWO_THREADS = 32  # blocks in doubt
_COUNTED, _PRIOR_MEMORY = 1 << 12, 1 << 15  # decisions: from each piece at first, and in all
_MOST_PREAMBLES = 8  # of a piece, on which the noise is measured
_PREAMBLE_ERROR = 0.5  # of its power: with more, the rows may hold something else


class Detector:
    """Takes one band's rows in order. `starts` always lists the rows, of those given, where frames begin."""

    def __init__(self, link: LinkConfig, known: Known) -> None:
        self._link, self._slicer, self._noise = link, link_slicer(link), Noise(link)
        self._points = constellation(link).astype(np.complex64)
        self._preamble = known.preamble.astype(np.complex64)
        self._bit_labels, self._counts = known.bit_labels, np.zeros(link.qam)
        self._spacing = float(self._slicer.gaps[:, 1].min())

    @property
    def usual_error(self) -> float:
        """Lately, against decisions."""
        return self._noise.usual_error

    @property
    def shares(self) -> FloatArray:
        """Each point's probability, as the decisions so far show it."""
        return point_shares(self._link, self._counts)

    @cached_property
    def _helper(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1)

    def slice(self, symbols: ComplexArray, starts: IntArray) -> Decoded:
        """Keep the nearest points as the decisions, and give each symbol's LLRs from itself alone."""
        symbols = np.ascontiguousarray(symbols, np.complex64)
        own = label_all(self._slicer, symbols)
        found = self._decoded(symbols, self._points[own], own, _NO_FEEDBACK, starts)
        return Decoded(symbols, self._relabelled(own), found.doubtful_rows, found.doubtful_llrs)

    def if_sure(self, symbols: ComplexArray, usual_error: float, axis_error: float) -> Decoded | None:
        """The nearest points, if the usual squared error and the largest on one axis leave no doubt."""
        largest = axis_error if self._slicer.side else 2 * axis_error
        if largest >= sure_error(
            self._spacing, usual_error, self._effort(usual_error).margin + _SHAPING_COST
        ):
            return None
        own = label_all(self._slicer, symbols)
        self._noise.note(usual_error)
        self._count(symbols[:_COUNTED], own[:_COUNTED])  # the whole would cost a cache miss for each
        return Decoded.sure(symbols, self._relabelled(own), self._link.bits_per_symbol)

    def search(
        self, symbols: ComplexArray, decided: ComplexArray, feedback: ComplexArray, starts: IntArray
    ) -> Decoded:
        """The likeliest bits, for a slicer's input that was made by feeding those decisions back."""
        return self._decoded(symbols, decided, label_all(self._slicer, decided), feedback, starts)

    def improve(
        self, symbols: ComplexArray, decided: ComplexArray, feedback: ComplexArray, starts: IntArray
    ) -> None:
        """A quicker `search` in place, with no LLRs, that teaches this detector nothing."""
        noises, peaks = Noise(self._link).measure(symbols, decided, feedback)
        no_llrs = np.zeros((0, 0), np.float32), np.zeros(0, bool)
        how = self._slicer, self._labelling(), _HARD
        detect(
            symbols,
            decided,
            feedback,
            *how,
            noises,
            peaks,
            self._preamble,
            self._shown(symbols, starts),
            *no_llrs,
        )

    def preamble_misses(self, symbols: ComplexArray, starts: IntArray) -> FloatArray:
        """The squared errors on each whole preamble, shape (preambles, its length). NaN with no lock."""
        whole = starts[(starts >= 0) & (starts + len(self._preamble) <= len(symbols))]
        rows = symbols[whole[:, None] + np.arange(len(self._preamble))]
        return np.where(rows == 0, np.nan, np.abs(rows - self._preamble) ** 2)

    def _decoded(
        self,
        symbols: ComplexArray,
        decided: ComplexArray,
        own: IntArray,
        feedback: ComplexArray,
        starts: IntArray,
    ) -> Decoded:
        if not self._noise.usual_error or self._noise.is_eye_closed:
            errors = self.preamble_misses(symbols, starts[: _MOST_PREAMBLES + 1]).mean(axis=1)
            for error in errors[np.isfinite(errors)]:
                self._noise.add_preamble(error)
        noises, peaks = self._noise.measure(symbols, decided, feedback)
        self._count(symbols, own)
        width, labels = self._link.bits_per_symbol, self._relabelled(own)
        if peaks.max(initial=0) < sure_error(
            self._spacing, float(noises.max(initial=0)), SURE_LLR + _SHAPING_COST
        ):
            return Decoded.sure(symbols, labels, width)

        symbols, decided, told_starts = symbols.copy(), decided.copy(), self._shown(symbols, starts)
        llrs, is_doubtful = np.empty((len(symbols), width), np.float32), np.zeros(len(symbols), bool)
        how = feedback, self._slicer, self._labelling(), self._effort(self.usual_error)

        def work(first: int, stop: int) -> None:
            rows, blocks = np.s_[first * BLOCK : stop * BLOCK], np.s_[first:stop]
            told = self._preamble, told_starts - first * BLOCK
            detect(
                symbols[rows],
                decided[rows],
                *how,
                noises[blocks],
                peaks[blocks],
                *told,
                llrs[rows],
                is_doubtful[rows],
            )

        half = len(noises) // 2 if len(noises) >= _WORTH_TWO_THREADS else 0
        earlier = self._helper.submit(work, 0, half) if half else None
        work(half, len(noises))
        if earlier:
            earlier.result()
        rows, labels = np.flatnonzero(is_doubtful), self._relabelled(label_all(self._slicer, decided))
        llrs = llrs.take(rows, axis=0)
        labels[rows] = (llrs < 0).astype(np.float32) @ 2 ** np.arange(width, dtype=np.float32)[::-1]
        return Decoded(symbols, labels, rows, llrs)

    def _count(self, symbols: ComplexArray, own: IntArray) -> None:
        """In a closed eye the decisions would look shaped, whatever was sent."""
        if not self._noise.is_eye_closed:
            some = np.s_[
                :: 1 + len(own) // (_COUNTED if self._counts.sum() < _PRIOR_MEMORY / 2 else _COUNTED // 16)
            ]
            self._counts *= min(_PRIOR_MEMORY / (self._counts.sum() + 1), 1)
            self._counts += np.bincount(own[some][symbols[some] != 0], minlength=self._link.qam)

    def _effort(self, noise: float) -> Effort:
        return Effort(float(np.interp(self._spacing**2 / (noise + 1e-12), *_MARGINS)), _MOST_PATHS)

    def _labelling(self) -> Labelling:
        shares, order = self.shares, np.arange(self._link.qam, dtype=np.uint16)
        priors, power = np.log(shares.max() / shares), shares @ np.abs(self._points) ** 2
        return Labelling(priors.astype(np.float32), self._relabelled(order).astype(np.int16), float(power))

    def _relabelled(self, own: IntArray) -> IntArray:
        return own if self._bit_labels is None else self._bit_labels[own]

    def _shown(self, symbols: ComplexArray, starts: IntArray) -> IntArray:
        """The starts at which the preamble is plainly there. Elsewhere it was only due."""
        places = starts[:, None] + np.arange(len(self._preamble))
        is_inside = (places >= 0) & (places < len(symbols))
        misses = np.abs(symbols.take(places, mode="clip") - self._preamble) ** 2
        return starts[((misses - _PREAMBLE_ERROR * np.abs(self._preamble) ** 2) * is_inside).sum(axis=1) < 0]
