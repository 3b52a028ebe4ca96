"""Putting a user's file together from the data frames in a capture."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.files.samples import Capture
from dmf.link import data_frame
from dmf.link.config import LinkConfig
from dmf.link.data_frame import CRC_BYTES, Header
from dmf.link.decoded import Decoded
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.frame import frame_symbols
from dmf.receive.playing import Outcome
from dmf.receive.receiver import Receiver, as_capture
from dmf.receive.reception import Reception

MAX_DATA_SYMBOLS = 100_000_000  # in a capture. Their rows stay in memory, at about 20 bytes each
_MOST_RANGES = 8  # that a summary lists
Pieces = dict[tuple[int, int], FloatArray]  # by its span in the file, a frame's body: NaN where it was lost


@dataclass(frozen=True, eq=False)
class ReceivedFile:
    """A range is its first byte, counted from 0, and the byte after its last."""

    data: bytes  # at the file's length, with 0 for each lost byte
    llrs: FloatArray  # (bytes, 8), highest bit first: ln(P(0) / P(1)), and 0 in each lost byte
    is_unchanged: bool  # every byte arrived, and the checksum is that of the file that was sent
    checksum: str  # of the file that was sent: the start of its SHA-256
    lost_ranges: IntArray  # (ranges, 2)
    unverified_ranges: IntArray  # (ranges, 2): bytes that arrived, in frames whose CRC does not hold
    notes: tuple[str, ...] = ()
    bands: tuple[Outcome, ...] = ()  # each band's reception, or the error that says why it has none

    @property
    def lost_bytes(self) -> int:
        return int(np.diff(self.lost_ranges).sum())

    @property
    def unverified_bytes(self) -> int:
        return int(np.diff(self.unverified_ranges).sum())

    def figures(self) -> dict[str, Any]:
        """What `--json` prints under "data"."""
        plain = ("is_unchanged", "checksum", "lost_bytes", "unverified_bytes")
        return {"bytes": len(self.data), **{name: getattr(self, name) for name in plain}} | {
            "lost_ranges": self.lost_ranges.tolist(),
            "unverified_ranges": self.unverified_ranges.tolist(),
            "notes": list(self.notes),
        }

    def summary(self) -> str:
        """What `dmf receive --data` prints."""
        verdict = "unchanged" if self.is_unchanged else "incomplete" if self.lost_bytes else "with errors"
        lines = [("file", f"{len(self.data):,} bytes, {verdict}. The SHA-256 sent starts {self.checksum}")]
        for title, ranges in (("lost", self.lost_ranges), ("unsure", self.unverified_ranges)):
            listed = ", ".join(f"{first}-{stop - 1}" for first, stop in ranges[:_MOST_RANGES])
            more = f", and {len(ranges) - _MOST_RANGES:,} more ranges" * (len(ranges) > _MOST_RANGES)
            lines += [(title, f"{np.diff(ranges).sum():,} bytes: {listed}{more}")] * bool(len(ranges))
        return "\n".join(f"{title:10}{text}" for title, text in [*lines, *(("note", n) for n in self.notes)])


def receive_data(
    receiver: Receiver, capture: Capture | ArrayLike, rate_hz: float | None = None, channel: int | None = None
) -> ReceivedFile:
    """The file that `data_loop` sent. Check `is_unchanged`: lost or wrong bytes raise no error."""
    capture = as_capture(capture)
    check_data_capture(receiver.link, capture, rate_hz)
    return assemble(receiver.outcomes(capture, dict(enumerate(preambles(receiver.link))), rate_hz, channel))


def preambles(link: LinkConfig) -> list[ComplexArray]:
    """All that a receiver knows of each band's data frames."""
    return [frame_symbols(link, number)[: band.preamble_symbols] for number, band in enumerate(link.split())]


def check_data_capture(link: LinkConfig, capture: Capture, rate_hz: float | None) -> None:
    seconds = capture.length / (capture.chosen_rate_hz(link, rate_hz) or link.sample_rate_hz)
    if (count := seconds * sum(band.symbol_rate_hz for band in link.split())) > MAX_DATA_SYMBOLS:
        raise DmfError(
            f"{capture.name} lasts {count:,.0f} symbols; a file is read from {MAX_DATA_SYMBOLS:,} at most. "
            "Check --rate, or cut the capture to a few loops."
        )


def assemble(outcomes: Mapping[int, Outcome]) -> ReceivedFile:
    """From each band's reception, with its rows. Of several files, the one that arrived best."""
    decoded = {band: outcome for band, outcome in outcomes.items() if isinstance(outcome, Reception)}
    if not decoded:
        raise NoFrameError(str(next(iter(outcomes.values()))))
    heard: dict[tuple[int, int], Pieces] = defaultdict(dict)
    for band, reception in decoded.items():
        link = reception.link
        for start, stop, header in _frames(reception, band):
            pieces, span = heard[header.checksum, header.file_bytes], header.span(link)
            if span[0] < span[1] and not (span in pieces and _is_verified(pieces[span])):
                llrs = _llrs(reception.rows, start, stop, header.frame_symbols)
                body = data_frame.read_body(link, header, llrs)
                pieces[span] = _merged(pieces.get(span, body), body)
    if not heard:
        raise NoFrameError(
            "the capture holds the preamble, but no data frame's header can be read. Check that the waveform "
            "came from `dmf transmit --data` with the same --link and --qam, and that the eye is open."
        )
    files = [_joined(*identity, pieces) for identity, pieces in heard.items()]
    best = max(files, key=lambda file: (file.is_unchanged, len(file.data) - file.lost_bytes))
    notes = [
        f"The capture also holds frames of another file, of {len(other.data):,} bytes, whose SHA-256 starts "
        f"{other.checksum}. They are left out."
        for other in files
        if other is not best
    ]
    return replace(best, notes=tuple(notes), bands=tuple(outcomes.values()))


def _frames(reception: Reception, band: int) -> Iterator[tuple[int, int, Header]]:
    """Each frame's first row, the row at which it ends or is cut off, and its header."""
    link, headers = reception.link, dict[int, Header]()
    waiting, length = reception.frame_starts.tolist(), data_frame.body_start(link)
    tried = set(waiting)
    for row in waiting:
        if header := data_frame.read_header(link, band, _llrs(reception.rows, row, row + length, length)):
            headers[row] = header
            # The receiver marks no frame whose preamble it missed, until it has seen that frames loop.
            beside = {row - header.frame_symbols, row + header.frame_symbols} - tried
            tried |= beside
            waiting += [each for each in beside if 0 <= each < reception.symbol_count]
    for row, later in pairwise(sorted(headers)):
        header = headers[row]
        count, slip = divmod(later - row, header.frame_symbols)
        if not slip and _following(header, count) == headers[later]:  # then so do the frames between
            headers |= {row + k * header.frame_symbols: _following(header, k) for k in range(1, count)}
    for row, later in pairwise([*sorted(headers), reception.symbol_count]):
        yield row, min(row + headers[row].frame_symbols, later), headers[row]


def _following(header: Header, count: int) -> Header:
    return replace(header, number=(header.number + count) % header.frames)


def _llrs(rows: Decoded, first: int, stop: int, length: int) -> FloatArray:
    """Of those rows, filled up to `length`. A lost row is NaN, since an LLR in lock may be 0 too."""
    part = rows.cut(first, stop)
    llrs = np.where(part.symbols[:, None] == 0, np.float32(np.nan), part.llrs())
    return np.pad(llrs, ((0, length - len(llrs)), (0, 0)), constant_values=np.nan)


def _merged(*copies: FloatArray) -> FloatArray:
    """The better of two copies of a frame, with its gaps filled from the other.

    Adding their LLRs would give a lower BER than the link has.
    """

    def merit(body: FloatArray) -> tuple[bool, float]:
        expected_errors = np.sum(1 / (1 + np.exp(np.abs(np.nan_to_num(body)))))
        return _is_verified(body), -float(expected_errors)

    better, worse = sorted(copies, key=merit, reverse=True)
    return np.where(np.isnan(better), worse, better)


def _decided(llrs: FloatArray) -> bytes:
    return np.packbits(np.signbit(llrs)).tobytes()


def _is_verified(body: FloatArray) -> bool:
    decided = _decided(body)
    return not np.isnan(body).any() and data_frame.crc(decided[CRC_BYTES:]) == decided[:CRC_BYTES]


def _joined(checksum: int, size: int, pieces: Pieces) -> ReceivedFile:
    llrs, is_verified = np.full((size, 8), np.nan, np.float32), np.zeros(size, bool)
    for (first, stop), body in pieces.items():
        is_sure = _is_verified(body)
        # Pieces overlap only if the same file was sent in two loops of different shape.
        is_new = is_sure | np.isnan(llrs[first:stop]).any(axis=1)
        llrs[first:stop][is_new] = body[CRC_BYTES:][is_new]
        is_verified[first:stop] |= is_sure
    is_lost = np.asarray(np.isnan(llrs).any(axis=1))
    llrs[is_lost] = 0
    data = _decided(llrs)
    is_unchanged = not is_lost.any() and data_frame.checksum(data) == checksum
    if is_unchanged or is_verified.all():  # the file's checksum overrules the frames' CRCs
        is_verified[:] = is_unchanged
    name = checksum.to_bytes(data_frame.CHECKSUM_BYTES).hex()
    return ReceivedFile(data, llrs, is_unchanged, name, _ranges(is_lost), _ranges(~is_lost & ~is_verified))


def _ranges(flags: np.ndarray) -> IntArray:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
