"""Writing waveforms, captures and symbols, in the format that a file's name asks for."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.files.atomic import replacing
from dmf.files.captures import RAW_SUFFIXES
from dmf.files.npy import npy_writer
from dmf.files.recordings import SIGMF_SUFFIXES, write_sigmf
from dmf.files.rows import SYMBOL_SUFFIXES, TEXT_SUFFIXES, Gathered, checked_suffix, symbol_writer, write_mat
from dmf.files.text import PathLike
from dmf.link.capture import Sent
from dmf.link.config import LinkConfig

SAMPLE_SUFFIXES = (*SYMBOL_SUFFIXES, *SIGMF_SUFFIXES, *RAW_SUFFIXES)


def write_samples(
    path: PathLike,
    chunks: Iterable[FloatArray],
    rate_hz: float,
    link: LinkConfig | None = None,
    known: Sent | None = None,
    bare: bool = False,
) -> Path:
    """Write samples whose full scale is 1, and return the file to name when reading them back.

    Text is one column under a line that states the rate, or `bare` of it, as an AWG needs. Only SigMF
    keeps `link` and `known`.
    """
    suffix = checked_suffix(path, SAMPLE_SUFFIXES)
    if suffix in SIGMF_SUFFIXES:
        return write_sigmf(path, chunks, rate_hz, link, known)
    if suffix == ".npy":
        with npy_writer(path, np.float32) as append:
            for chunk in chunks:
                append(chunk)
    elif suffix == ".mat":
        gathered = Gathered(path)
        for chunk in chunks:
            gathered.append(chunk)
        write_mat(path, samples=np.concatenate(gathered.pieces), fs=np.array(rate_hz))
    elif suffix in TEXT_SUFFIXES:
        _write_column(path, chunks, "" if bare else f"Sample rate (Hz),{float(rate_hz)!r}\n")
    else:
        with replacing(path) as scratch, scratch.open("wb") as stream:
            for chunk in chunks:
                stream.write(np.rint(np.clip(chunk, -1, 1) * np.iinfo(np.int16).max).astype("<i2").data)
    return Path(path)


def symbol_paths(path: PathLike, link: LinkConfig) -> list[Path]:
    """Where each band's symbols go: `path` itself, unless the link is m-CAP."""
    checked_suffix(file := Path(path), SYMBOL_SUFFIXES)
    return [file.with_stem(f"{file.stem}-band{k}") for k in range(1, len(link.bands) + 1)] or [file]


def write_symbols(path: PathLike, symbols: ComplexArray) -> None:
    with symbol_writer(path, complex) as append:
        append(symbols)


def _write_column(path: PathLike, chunks: Iterable[FloatArray], header: str) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.write(header)
        for chunk in chunks:
            for piece in np.array_split(chunk, 1 + (len(chunk) >> 16)):
                stream.write("%.7f\n" * len(piece) % tuple(piece.tolist()))
