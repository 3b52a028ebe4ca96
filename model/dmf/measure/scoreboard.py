"""Scoring an output against the known symbols, a piece at a time. It never moves a row."""

import math

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.dsp.sequence import SURE_LLR
from dmf.link.config import LinkConfig
from dmf.link.decoded import Decoded
from dmf.link.known import Known
from dmf.link.qam import constellation
from dmf.link.shaping import entropy_bits, point_shares
from dmf.link.slicer import nearest_labels
from dmf.measure.estimate import estimated_ber
from dmf.measure.framing import Framing
from dmf.measure.quality import COUNT, ERROR_SUMS, add_error_sums, evm_from_sums
from dmf.measure.score import FRAME, LOST_BER, Reference, Score

# Each frame is tallied in parts: the preamble, the head and the rest of the known payload, what follows that,
# and the whole payload against decisions.
_PREAMBLE, _HEAD, _REST, _BEYOND, _DECIDED = range(_PARTS := 5)
# Beside the error sums: the bits that were wrong, and the information in nats that their LLRs lack.
# Against decisions, they are what the LLRs themselves expect.
_WRONG, _LACKING = ERROR_SUMS, ERROR_SUMS + 1
_HEAD_SYMBOLS = 128  # enough to tell whether a frame carries the known payload
_RELATED_EVM = 90.0  # percent: that many unrelated symbols get below this once in 1e11 tries
_UNRELATED_EVM, _NOISY_UNRELATED_EVM = 95.0, 99.0  # percent, over a whole payload
_NOISY_PREAMBLE_EVM = 70.0  # percent: past this, the right payload too may pass the lower limit
_TRUSTED_BER = 0.01  # past this, error against decisions understates the true one
_RAREST_BER = math.exp(-SURE_LLR)  # that LLRs can show. Below it, the error is taken to be Gaussian


def score(link: LinkConfig, known: Known, output: Decoded, framing: Framing) -> Score:
    """The figures of a whole output."""
    board = Scoreboard(link, known)
    board.add(0, output, 0, framing.frame_starts)
    return board.score(framing)


class Scoreboard:
    """Keeps sums for each frame, so its result does not depend on how the output was cut into pieces."""

    def __init__(self, link: LinkConfig, known: Known) -> None:
        self._link, self._known = link, known
        self._sent = known.symbols.astype(np.complex64)
        self._sent_labels = known.labels(link, self._sent)
        self._points = constellation(link).astype(np.complex64)[
            np.argsort(known.labels(link, constellation(link)))
        ]
        self._sums = np.zeros((16, _PARTS, _LACKING + 1))
        self._repeats = known.loops

    def add(self, first_row: int, rows: Decoded, first_frame: int, starts: IntArray) -> None:
        """Take the next rows. `starts` lists where frame `first_frame`, which holds the first, and later
        ones begin. Rows of zeros may be left out."""
        self._make_room(first_frame + len(starts))
        sums, known = self._sums[first_frame:][: len(starts)], self._known
        symbols, labels, starts = rows.symbols, rows.labels, np.asarray(starts, np.int64) - first_row
        _tally_known(symbols, labels, starts, self._sent, self._sent_labels, known.train, sums)
        if len(rows.doubtful_rows):
            _tally_doubts(
                rows.doubtful_rows, rows.doubtful_llrs, labels, starts, self._sent_labels, known.train, sums
            )
        if not self._repeats or len(known.symbols) < known.train + _HEAD_SYMBOLS:
            _tally_decided(symbols, self._points[labels], starts, known.train, sums)
            self._repeats = self._repeats or _are_related(sums[0 if first_frame else 1 :, _HEAD])

    def score(self, framing: Framing, shares: FloatArray | None = None) -> Score:
        """`shares` gives each point's probability, if the payload is not known. By default they are even."""
        sums, counted, repeats = self._tallies(framing)
        frames, payloads = self._frames(framing, sums, counted)
        total, (preamble, *_, decided) = counted.sum(axis=0), sums.sum(axis=0)
        bits, errors = int(frames["bits"].sum()), int(frames["bit_errors"].sum())
        estimate = self._estimates(decided[None])[0]
        reference: Reference = "known symbols"
        if total[COUNT] < min(decided[COUNT], _HEAD_SYMBOLS):
            is_doubtful = estimate > _TRUSTED_BER and evm_from_sums(preamble) > evm_from_sums(decided)
            total, reference = (preamble, "known symbols") if is_doubtful else (decided, "decisions")
        lost_payload = float(np.nansum(frames["lost_share"] * payloads))
        lost_share, entropy = lost_payload / max(int(payloads.sum()), 1), self._entropy_bits(shares)
        judged = counted.sum(axis=0) if bits else decided
        lacking = (judged[_LACKING] + SURE_LLR * errors) / max(judged[COUNT], 1) / math.log(2)
        gmi = (1 - lost_share) * max(entropy - float(lacking), 0)
        return Score(
            gmi=gmi,
            ngmi=1 - (entropy - gmi) / self._link.bits_per_symbol,
            evm_percent=float(evm_from_sums(total)),
            evm_reference=reference,
            evm_symbols=int(total[COUNT]),
            bit_errors=errors,
            bits=bits,
            ber_in_lock=errors / bits if bits else float(np.nan_to_num(estimate, nan=LOST_BER)),
            symbol_count=framing.row_count,
            payload_symbols=int(payloads.sum()),
            lost_symbols=int(frames["lost_symbols"].sum()),
            lost_share=lost_share,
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

    def _entropy_bits(self, shares: FloatArray | None) -> float:
        link, known = self._link, self._known
        if known.has_payload:
            labels = nearest_labels(link, known.symbols[known.train :])
            shares = point_shares(link, np.bincount(labels, minlength=link.qam).astype(float))
        return link.bits_per_symbol if shares is None else entropy_bits(shares)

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
        frames["ber_in_lock"][~is_counted] = self._estimates(sums[~is_counted, _DECIDED])
        frames["ber"] = np.where(lost == 1, 0, (1 - lost) * frames["ber_in_lock"]) + lost * LOST_BER
        return frames, payloads

    def _estimates(self, decided: FloatArray) -> FloatArray:
        """The BER that the LLRs expect, for each row of sums."""
        with np.errstate(divide="ignore", invalid="ignore"):
            bers = decided[:, _WRONG] / decided[:, COUNT] / self._link.bits_per_symbol
        if (is_rare := bers < _RAREST_BER).any():
            gaussian = estimated_ber(self._link, self._known, evm_from_sums(decided[is_rare]))
            bers[is_rare] = np.maximum(bers[is_rare], np.minimum(gaussian, _RAREST_BER))
        return np.where(decided[:, COUNT] > 0, bers, np.nan)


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
    sums: FloatArray,
) -> None:
    for frame in range(len(starts)):
        first, stop = _rows(starts, frame, len(symbols), train, len(symbols) - starts[frame])
        add_error_sums(symbols[first:stop], decided[first:stop], sums[frame, _DECIDED])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _tally_doubts(
    rows: IntArray,
    llrs: FloatArray,
    labels: IntArray,
    starts: IntArray,
    sent_labels: IntArray,
    train: int,
    sums: FloatArray,
) -> None:
    """A wrong bit is taken to lack SURE_LLR, so this adds only the difference from that."""
    frame, width = 0, llrs.shape[1]
    for number, row in enumerate(rows):
        while frame + 1 < len(starts) and row >= starts[frame + 1]:
            frame += 1
        place = row - starts[frame]
        for bit in range(width if place >= train else 0):
            shift, size = width - 1 - bit, abs(llrs[number, bit])
            if size >= SURE_LLR:
                continue
            odds, leaning = math.exp(-size), llrs[number, bit] < 0
            floor, chance, decision = math.log1p(odds), odds / (1 + odds), labels[row] >> shift & 1
            sums[frame, _DECIDED, _WRONG] += chance if decision == leaning else 1 - chance
            sums[frame, _DECIDED, _LACKING] += floor + chance * size
            if place < len(sent_labels):
                sent = sent_labels[place] >> shift & 1
                part = _HEAD if place < train + _HEAD_SYMBOLS else _REST
                sums[frame, part, _LACKING] += (
                    floor + size * (sent != leaning) - SURE_LLR * (sent != decision)
                )
