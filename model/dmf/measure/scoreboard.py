"""Scoring an output against the known symbols, a piece at a time. It never moves a row."""

from functools import cached_property

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.known import Known
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_labels
from dmf.measure.estimate import PROGRESS, Curve, calibrated_curve, estimated_ber, sum_of_bers
from dmf.measure.framing import Framing
from dmf.measure.quality import COUNT, ERROR_SUMS, add_error_sums, evm_from_sums
from dmf.measure.score import FRAME, LOST_BER, Reference, Score

# Each frame is tallied in parts: the preamble, the head and the rest of the known payload, what follows that,
# and the whole payload against decisions.
_PREAMBLE, _HEAD, _REST, _BEYOND, _DECIDED = range(_PARTS := 5)
# Beside the error sums: the bits that were wrong or, against decisions, a sum of BERs and its count.
_WRONG, _ESTIMATED = ERROR_SUMS, ERROR_SUMS + 1
_HEAD_SYMBOLS = 128  # enough to tell whether a frame carries the known payload
_RELATED_EVM = 90.0  # percent: that many unrelated symbols get below this once in 1e11 tries
_UNRELATED_EVM, _NOISY_UNRELATED_EVM = 95.0, 99.0  # percent, over a whole payload
_NOISY_PREAMBLE_EVM = 70.0  # percent: past this, the right payload too may pass the lower limit
_TRUSTED_BER = 0.01  # past this, error against decisions understates the true one


def score(link: LinkConfig, known: Known, symbols: ComplexArray, framing: Framing) -> Score:
    """The figures of a whole output, shape (framing.row_count,)."""
    board = Scoreboard(link, known)
    board.add(0, symbols, 0, framing.frame_starts)
    return board.score(framing)


class Scoreboard:
    """Keeps sums for each frame, so its result does not depend on how the output was cut into pieces."""

    def __init__(self, link: LinkConfig, known: Known) -> None:
        self._link, self._known = link, known
        self._sent = known.symbols.astype(np.complex64)
        self._sent_labels = known.labels(link, self._sent)
        self._points = constellation(link).astype(np.complex64)
        self._sums = np.zeros((16, _PARTS, _ESTIMATED + 1))
        self._progress = np.zeros(1, PROGRESS)
        self._repeats = known.loops

    @cached_property
    def _curve(self) -> Curve:
        return calibrated_curve(self._link, self._known)

    def add(self, first_row: int, symbols: ComplexArray, first_frame: int, starts: IntArray) -> None:
        """Take the next rows. `starts` lists where frame `first_frame`, which holds the first, and later
        ones begin. Rows of zeros may be left out."""
        self._make_room(first_frame + len(starts))
        sums, known = self._sums[first_frame:][: len(starts)], self._known
        symbols = np.ascontiguousarray(symbols, np.complex64)
        own = nearest_labels(self._link, symbols)
        labels = own if known.bit_labels is None else known.bit_labels[own]
        starts = np.asarray(starts, np.int64) - first_row
        _tally_known(symbols, labels, starts, self._sent, self._sent_labels, known.train, sums)
        if not self._repeats or len(known.symbols) < known.train + _HEAD_SYMBOLS:
            _tally_decided(symbols, self._points[own], starts, known.train, self._curve, self._progress, sums)
            self._repeats = self._repeats or _are_related(sums[0 if first_frame else 1 :, _HEAD])

    def score(self, framing: Framing) -> Score:
        sums, counted, repeats = self._tallies(framing)
        frames, payloads = self._frames(framing, sums, counted)
        total, (preamble, *_, decided) = counted.sum(axis=0), sums.sum(axis=0)
        bits, errors = int(frames["bits"].sum()), int(frames["bit_errors"].sum())
        estimate = self._estimates(decided[None], preamble[None])[0]
        reference: Reference = "known symbols"
        if total[COUNT] < min(decided[COUNT], _HEAD_SYMBOLS):
            is_doubtful = estimate > _TRUSTED_BER and evm_from_sums(preamble) > evm_from_sums(decided)
            total, reference = (preamble, "known symbols") if is_doubtful else (decided, "decisions")
        lost_payload = float(np.nansum(frames["lost_share"] * payloads))
        return Score(
            evm_percent=float(evm_from_sums(total)),
            evm_reference=reference,
            evm_symbols=int(total[COUNT]),
            bit_errors=errors,
            bits=bits,
            ber_in_lock=errors / bits if bits else float(np.nan_to_num(estimate, nan=LOST_BER)),
            symbol_count=framing.row_count,
            payload_symbols=int(payloads.sum()),
            lost_symbols=int(frames["lost_symbols"].sum()),
            lost_share=lost_payload / max(int(payloads.sum()), 1),
            frames=frames,
            idle_spans=framing.idle_spans,
            signal_ends_early=framing.signal_ends_early,
            payload_repeats=repeats,
        )

    def has_payload(self, framing: Framing) -> bool:
        """Whether any payload symbol was in lock."""
        return bool(self._tallies(framing)[0][:, _HEAD : _BEYOND + 1, COUNT].any())

    def payload_is_unrelated(self, framing: Framing) -> bool:
        """Whether something other than the known payload followed the preamble, in every frame."""
        sums, counted, _ = self._tallies(framing)
        is_noisy = evm_from_sums(sums[:, _PREAMBLE].sum(axis=0)) > _NOISY_PREAMBLE_EVM
        evms = evm_from_sums(counted[counted[:, COUNT] >= _HEAD_SYMBOLS])
        return len(evms) > 0 and evms.min() > (_NOISY_UNRELATED_EVM if is_noisy else _UNRELATED_EVM)

    def _make_room(self, frames: int) -> None:
        if frames > len(self._sums):
            self._sums = np.pad(self._sums, ((0, frames), (0, 0), (0, 0)))

    def _tallies(self, framing: Framing) -> tuple[FloatArray, FloatArray, bool]:
        """Each frame's parts, its sums over the payload that is known, and whether that repeats."""
        self._make_room(len(framing.frame_starts))
        sums = self._sums[: len(framing.frame_starts)]
        counted = sums[:, _HEAD] + sums[:, _REST]
        repeats = self._repeats or _are_related(counted[1:].sum(axis=0, keepdims=True))
        counted[1:] *= repeats
        return sums, counted, repeats

    def _frames(self, framing: Framing, sums: FloatArray, counted: FloatArray) -> tuple[np.ndarray, IntArray]:
        """A row of FRAME for each, and how many payload symbols each holds."""
        frames, lengths = np.zeros(len(sums), FRAME), framing.frame_stops - framing.frame_starts
        payloads = np.maximum(lengths - self._known.train, 0)
        in_lock = sums[:, _HEAD : _BEYOND + 1, COUNT].sum(axis=1)
        is_counted = counted[:, COUNT] > 0
        frames["start"], frames["bit_errors"] = framing.frame_starts, counted[:, _WRONG]
        frames["bits"] = counted[:, COUNT] * self._link.bits_per_symbol
        frames["lost_symbols"] = lengths - in_lock - sums[:, _PREAMBLE, COUNT]
        frames["evm_percent"] = evm_from_sums(np.where(is_counted[:, None], counted, sums[:, _DECIDED]))
        with np.errstate(divide="ignore", invalid="ignore"):
            frames["lost_share"] = lost = 1 - in_lock / payloads
            frames["ber_in_lock"] = frames["bit_errors"] / frames["bits"]
        unknown = sums[~is_counted]
        frames["ber_in_lock"][~is_counted] = self._estimates(unknown[:, _DECIDED], unknown[:, _PREAMBLE])
        frames["ber"] = np.where(lost == 1, 0, (1 - lost) * frames["ber_in_lock"]) + lost * LOST_BER
        return frames, payloads

    def _estimates(self, decided: FloatArray, preambles: FloatArray) -> FloatArray:
        """The BER for each row of sums. Where the eye is closed, the preamble's error is the better guide."""
        with np.errstate(divide="ignore", invalid="ignore"):
            bers = decided[:, _WRONG] / decided[:, _ESTIMATED]
        doubtful = ((bers > _TRUSTED_BER) | np.isnan(bers)) & (decided[:, COUNT] > 0)
        if doubtful.any():
            evms = np.fmax(evm_from_sums(preambles[doubtful]), evm_from_sums(decided[doubtful]))
            bers[doubtful] = np.fmax(bers[doubtful], estimated_ber(self._link, self._known, evms))
        return bers


def _are_related(sums: FloatArray) -> bool:
    return bool((evm_from_sums(sums[sums[:, COUNT] >= _HEAD_SYMBOLS]) < _RELATED_EVM).any())


@numba.njit(inline="always")
def _rows(starts: IntArray, frame: int, count: int, first_place: int, stop_place: int) -> tuple[int, int]:
    """Which of `count` rows hold those places of a frame."""
    end = starts[frame + 1] if frame + 1 < len(starts) else count
    stop = max(min(starts[frame] + stop_place, end), 0)
    return min(max(starts[frame] + first_place, 0), stop), stop


@numba.njit(cache=True, nogil=True)
def _tally_known(
    symbols: ComplexArray,
    labels: IntArray,
    starts: IntArray,
    sent: ComplexArray,
    sent_labels: IntArray,
    train: int,
    sums: FloatArray,
) -> None:
    """`starts` counts from the first of `symbols`."""
    edges = (0, train, min(train + _HEAD_SYMBOLS, len(sent)), len(sent))
    for frame in range(len(starts)):
        for part in range(_BEYOND):
            first, stop = _rows(starts, frame, len(symbols), edges[part], edges[part + 1])
            places = slice(first - starts[frame], stop - starts[frame])
            add_error_sums(symbols[first:stop], sent[places], sums[frame, part])
            sums[frame, part, _WRONG] += _wrong_bits(
                symbols[first:stop], labels[first:stop], sent_labels[places]
            )
        first, stop = _rows(starts, frame, len(symbols), len(sent), len(symbols) - starts[frame])
        for row in range(first, stop):
            sums[frame, _BEYOND, COUNT] += symbols[row] != 0


@numba.njit(cache=True, nogil=True)
def _wrong_bits(symbols: ComplexArray, labels: IntArray, sent_labels: IntArray) -> int:
    differences, count = np.uint16(0), 0
    for k in range(len(labels)):  # this loop vectorises, and on a good link it is the only one
        differences = np.uint16(differences | labels[k] ^ sent_labels[k])
    for k in range(len(labels) if differences else 0):
        wrong = np.int64(labels[k] ^ sent_labels[k])
        while wrong and symbols[k] != 0:
            wrong, count = wrong & wrong - 1, count + 1
    return count


@numba.njit(cache=True, nogil=True)
def _tally_decided(
    symbols: ComplexArray,
    decided: ComplexArray,
    starts: IntArray,
    train: int,
    curve: Curve,
    progress: np.ndarray,
    sums: FloatArray,
) -> None:
    for frame in range(len(starts)):
        first, stop = _rows(starts, frame, len(symbols), train, len(symbols) - starts[frame])
        add_error_sums(symbols[first:stop], decided[first:stop], sums[frame, _DECIDED])
        bers, count = sum_of_bers(symbols[first:stop], decided[first:stop], curve, progress[0])
        sums[frame, _DECIDED, _WRONG] += bers
        sums[frame, _DECIDED, _ESTIMATED] += count
