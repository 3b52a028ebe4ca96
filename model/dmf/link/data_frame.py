"""The frame that carries a piece of a user's file. docs/data.md gives its format."""

from dataclasses import astuple, dataclass
from hashlib import sha256, shake_128
from itertools import accumulate, product
from typing import Self, TypeVar
from zlib import crc32

import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.frame import frame_labels
from dmf.link.qam import bit_labels

VERSION = 1
MAX_DATA_BYTES = 20_000_000  # their LLRs take 32 times as much memory
CRC_BYTES = 4
CHECKSUM_BYTES = 6
HEADER_COPIES = 4  # 6 dB, which takes a BER of 2e-2 to 2e-5
_FIELD_BYTES = (1, CHECKSUM_BYTES, 4, 4, 3, 3, 3)  # the version, then each field of `Header`
_HEADER_BITS = 8 * (sum(_FIELD_BYTES) + CRC_BYTES)
_MOST_TRUST = 6.0  # of one copy's LLR, so that a burst of confident errors cannot outvote the other copies
_DOUBTED_BITS = 6  # the header's weakest, which are tried both ways until its CRC holds
_FLIPS = np.array(list(product((False, True), repeat=_DOUBTED_BITS)))
Count = TypeVar("Count", int, IntArray)


@dataclass(frozen=True)
class Header:
    """Each band carries one stretch of the file, in `frames` frames of equal length."""

    checksum: int  # of the whole file, which it also tells from another
    file_bytes: int
    band_start: int  # the first byte of this band's stretch
    frame_symbols: int
    frames: int
    number: int  # from 0

    def pack(self) -> bytes:
        fields = zip((VERSION, *astuple(self)), _FIELD_BYTES, strict=True)
        packed = b"".join(value.to_bytes(size) for value, size in fields)
        return packed + crc(packed)

    @classmethod
    def unpack(cls, packed: bytes) -> Self | None:
        """None if its CRC fails."""
        if crc(packed[:-CRC_BYTES]) != packed[-CRC_BYTES:]:
            return None
        stops = zip(accumulate(_FIELD_BYTES), _FIELD_BYTES, strict=True)
        version, *fields = (int.from_bytes(packed[stop - size : stop]) for stop, size in stops)
        header = cls(*fields)
        if version != VERSION or header.file_bytes > MAX_DATA_BYTES:
            raise DmfError(
                f"the capture holds {header.file_bytes:,} bytes in data frames of version {version}. This "
                f"dmf reads version {VERSION}, up to {MAX_DATA_BYTES:,} bytes. Update dmf to read them."
            )
        return header

    def span(self, link: LinkConfig) -> tuple[int, int]:
        """The first byte of the file that this frame holds, and the byte after its last."""
        size = frame_bytes(link, self.frame_symbols)
        first = self.band_start + self.number * size
        return min(first, self.file_bytes), min(first + size, self.file_bytes)


def crc(data: bytes) -> bytes:
    return crc32(data).to_bytes(CRC_BYTES)


def checksum(data: bytes) -> int:
    """A hash, since all files that end in their own CRC have the same CRC."""
    return int.from_bytes(sha256(data).digest()[:CHECKSUM_BYTES])


def body_start(link: LinkConfig) -> int:
    """The symbols of a frame's preamble and header."""
    return link.preamble_symbols + HEADER_COPIES * -(-_HEADER_BITS // link.bits_per_symbol)


def frame_bytes(link: LinkConfig, frame_symbols: Count) -> Count:
    """How much of a file a frame of that length holds. It is 0 or less if the frame is too short."""
    return (frame_symbols - body_start(link)) * link.bits_per_symbol // 8 - CRC_BYTES


def band_labels(link: LinkConfig, band: int, headers: list[Header], data: bytes) -> IntArray:
    """The labels of those frames, one after another. `link` is that of the one band."""
    width, preamble = link.bits_per_symbol, frame_labels(link, band)[: link.preamble_symbols]
    places, mask = _header_places(link), _header_mask(link, band)
    labels = []
    for header in headers:
        head, body = (
            np.zeros_like(mask),
            _body_mask(header, width * (header.frame_symbols - body_start(link))),
        )
        head[places] = _bits(header.pack())
        piece = data[slice(*header.span(link))]
        body[: 8 * (CRC_BYTES + len(piece))] ^= _bits(crc(piece) + piece)
        labels += [preamble, bit_labels(width, np.concatenate([head ^ mask, body]))]
    return np.concatenate(labels)


def read_header(link: LinkConfig, band: int, llrs: FloatArray) -> Header | None:
    """From the LLRs of a frame's first `body_start` symbols, with NaN where they were lost."""
    heard = llrs[link.preamble_symbols :].ravel()
    copies = np.where(_header_mask(link, band), -heard, heard)[_header_places(link)]
    votes = np.nansum(copies.clip(-_MOST_TRUST, _MOST_TRUST), axis=0)
    guesses = np.tile(votes < 0, (len(_FLIPS), 1))
    guesses[:, np.argsort(np.abs(votes))[:_DOUBTED_BITS]] ^= _FLIPS
    headers = (Header.unpack(guess.tobytes()) for guess in np.packbits(guesses, axis=1))
    return next(filter(None, headers), None)


def read_body(link: LinkConfig, header: Header, llrs: FloatArray) -> FloatArray:
    """From a whole frame's LLRs, those of its CRC and its piece of the file, descrambled: (bytes, 8)."""
    first, stop = header.span(link)
    heard = llrs[body_start(link) :].ravel()[: 8 * (CRC_BYTES + stop - first)]
    return np.where(_body_mask(header, len(heard)), -heard, heard).reshape(-1, 8)


def _header_places(link: LinkConfig) -> IntArray:
    """Shape (copies, header bits). Each copy is turned by one more bit, as a label's bits differ in BER."""
    length = (body_start(link) - link.preamble_symbols) * link.bits_per_symbol // HEADER_COPIES
    copies = np.arange(HEADER_COPIES)[:, None]
    return copies * length + (np.arange(_HEADER_BITS) + copies) % length


def _header_mask(link: LinkConfig, band: int) -> IntArray:
    count = (body_start(link) - link.preamble_symbols) * link.bits_per_symbol
    return _mask(f"dmf data header {band}".encode(), count)


def _body_mask(header: Header, count: int) -> IntArray:
    return _mask(b"dmf data body " + header.pack(), count)


def _mask(key: bytes, count: int) -> IntArray:
    """Scrambling bits. A PRBS would be undone by a file that holds the same PRBS."""
    return _bits(shake_128(key).digest(-(-count // 8)))[:count]


def _bits(data: bytes) -> IntArray:
    return np.unpackbits(np.frombuffer(data, np.uint8))
