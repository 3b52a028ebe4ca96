"""Sharing a file out among the frames and bands of one seamless loop."""

import math
from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.data_frame import MAX_DATA_BYTES, Header, band_labels, body_start, checksum, frame_bytes
from dmf.link.errors import DmfError
from dmf.link.qam import constellation
from dmf.link.transmitter import (
    EXACT_PPM,
    MAX_LOOP_SAMPLES,
    WORST_PPM,
    Loop,
    checked_rate,
    loop_lengths,
    loop_samples,
)

_SPARE_FRAMES = 8  # of padding that may be added to close the loop, before frames are shortened instead
_MOST_TRIED = 1 << 16  # lengths of a loop with shortened frames
_CAPTURE_MARGIN = 1.1  # for the pulses at both ends, and a preamble that the start cuts through
_HEADERS_IN_A_FRAME = 4  # where the link's own frame has no room after its header


@dataclass(frozen=True)
class DataPlan:
    """A loop that is long enough for a file. The lists go by band."""

    length: int  # samples
    frames: list[int]
    frame_symbols: list[int]
    rate_error_ppm: float

    @property
    def capture_samples(self) -> int:
        """What holds the whole file wherever it starts: nothing before the first preamble is decoded."""
        return math.ceil(_CAPTURE_MARGIN * self.length * (1 + 1 / min(self.frames)))


def data_loop(
    link: LinkConfig,
    data: bytes,
    rate_hz: float | None = None,
    max_length: int | None = None,
    multiple: int = 1,
    channel: FloatArray | None = None,
) -> Loop:
    """A loop that carries `data`, framed and scrambled. The other arguments are those of `make_loop`."""
    rate_hz = checked_rate(link, rate_hz)
    plan = plan_data(link, len(data), rate_hz, max_length, multiple)
    symbols = data_symbols(link, data, plan)
    samples = loop_samples(link, symbols, plan.length, channel)
    return Loop(samples, rate_hz, symbols, False, plan.rate_error_ppm)


def data_symbols(link: LinkConfig, data: bytes, plan: DataPlan | None = None) -> list[ComplexArray]:
    """Each band's symbols in one loop."""
    plan = plan or plan_data(link, len(data))
    symbols, start, identity = [], 0, checksum(data)
    for number, band in enumerate(link.split()):
        frames, length = plan.frames[number], plan.frame_symbols[number]
        headers = [Header(identity, len(data), start, length, frames, frame) for frame in range(frames)]
        symbols.append(constellation(band)[band_labels(band, number, headers, data)])
        start += frames * frame_bytes(band, length)
    return symbols


def plan_data(
    link: LinkConfig,
    size: int,
    rate_hz: float | None = None,
    max_length: int | None = None,
    multiple: int = 1,
) -> DataPlan:
    """The fewest of the link's own frames that hold `size` bytes and close the loop, or else shorter ones."""
    rate_hz, bands = checked_rate(link, rate_hz), link.split()
    limit = min(MAX_LOOP_SAMPLES if max_length is None else max_length, MAX_LOOP_SAMPLES)
    ratios = np.array([rate_hz / band.symbol_rate_hz for band in bands])
    usual = np.array([_usual_frame(band) for band in bands])
    slowest = int(np.argmax(ratios * usual))
    usual_bytes = np.array([frame_bytes(band, _usual_frame(band)) for band in bands])
    bytes_per_sample = np.sum(usual_bytes / (ratios * usual))
    frame_samples = ratios[slowest] * usual[slowest]
    needed = max(math.ceil(size / bytes_per_sample / frame_samples - 1e-9), 1)
    whole = (needed + np.arange(_SPARE_FRAMES + 1)) * usual[slowest]
    longest = min(int(limit / ratios[slowest] + 1e-6), (needed + 1) * usual[slowest] + multiple)
    tried = np.concatenate([whole, np.arange(longest, max(longest - _MOST_TRIED, 0), -1)])

    lengths = loop_lengths(tried * ratios[slowest], multiple)
    periods = lengths[:, None] / ratios
    frames = np.ceil(periods / usual * (1 - 1e-6 * WORST_PPM)).astype(int)
    frame_symbols = np.rint(periods / frames).astype(int)
    errors_ppm = 1e6 * (frames * frame_symbols / periods - 1)
    worst_ppm = np.abs(errors_ppm).max(axis=1)
    held = np.column_stack([frame_bytes(band, frame_symbols[:, k]) for k, band in enumerate(bands)])
    is_loop = (lengths <= limit) & (worst_ppm <= WORST_PPM) & (held > 0).all(axis=1)
    room = np.where(is_loop, np.minimum((frames * held).sum(axis=1), MAX_DATA_BYTES), -1)
    if room.max() < size:
        raise _too_large(size, int(room.max()), limit, rate_hz, math.ceil(needed * frame_samples))
    is_cut = (frame_symbols != usual).any(axis=1)
    own_frames = np.where(is_cut, np.inf, frames.sum(axis=1))
    best = np.lexsort((np.maximum(worst_ppm, EXACT_PPM), own_frames, room < size))[0]
    error_ppm = float(max(errors_ppm[best], key=abs))
    return DataPlan(int(lengths[best]), frames[best].tolist(), frame_symbols[best].tolist(), error_ppm)


def _usual_frame(band: LinkConfig) -> int:
    has_room = frame_bytes(band, band.frame_symbols) > 0
    return band.frame_symbols if has_room else _HEADERS_IN_A_FRAME * body_start(band)


def _too_large(size: int, room: int, limit: int, rate_hz: float, needed_samples: int) -> DmfError:
    loop = f"loop of up to {limit:,} samples at {rate_hz:g} Hz"
    if room < 0:
        return DmfError(
            f"no seamless {loop} holds a data frame. Allow about {needed_samples:,} samples, "
            "or choose a rate that is a multiple of the symbol rate."
        )
    remedy = f"Allow about {needed_samples:,} samples" if needed_samples <= MAX_LOOP_SAMPLES else "Split it"
    return DmfError(
        f"the file has {size:,} bytes, but a {loop} holds {room:,} bytes at most. "
        f"{remedy}, or use a lower --rate or a higher --qam."
    )
