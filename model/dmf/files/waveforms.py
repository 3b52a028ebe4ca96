"""Writing waveforms, captures and symbols, in the format that a file's name asks for."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, RealArray
from dmf.files.atomic import replacing
from dmf.files.captures import RAW_SUFFIXES
from dmf.files.npy import npy_writer
from dmf.files.recordings import SIGMF_SUFFIXES, write_sigmf
from dmf.files.samples import Sent
from dmf.files.text import PathLike
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

TEXT_SUFFIXES = (".csv", ".txt")
SYMBOL_SUFFIXES = (".npy", ".mat", *TEXT_SUFFIXES)
SAMPLE_SUFFIXES = (*SYMBOL_SUFFIXES, *SIGMF_SUFFIXES, *RAW_SUFFIXES)
MAX_MAT_SAMPLES = 1 << 26  # a version 5 file, which every instrument's software reads, is built in memory


def checked_suffix(path: PathLike, allowed: tuple[str, ...]) -> str:
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise DmfError(
            f"cannot tell which format to write {path} in. End its name with {', '.join(allowed)}."
        )
    return suffix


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
        _write_mat(path, samples=_gathered(path, chunks), fs=np.array(rate_hz))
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
    suffix = checked_suffix(path, SYMBOL_SUFFIXES)
    if suffix == ".mat":
        _write_mat(path, symbols=symbols)
    elif suffix == ".npy":
        with npy_writer(path, complex) as append:
            append(symbols)
    else:
        with replacing(path) as scratch:
            np.savetxt(scratch, np.c_[symbols.real, symbols.imag], "%.9g", ",", header="I,Q", comments="")


def _gathered(path: PathLike, chunks: Iterable[FloatArray]) -> FloatArray:
    pieces, length = [], 0
    for chunk in chunks:
        pieces.append(chunk)
        if (length := length + len(chunk)) > MAX_MAT_SAMPLES:
            raise DmfError(
                f"{path} would pass the {MAX_MAT_SAMPLES:,} samples of a .mat file. Write .npy or SigMF."
            )
    return np.concatenate(pieces)


def _write_mat(path: PathLike, **variables: RealArray) -> None:
    from scipy.io import savemat

    with replacing(path) as scratch, scratch.open("wb") as stream:
        savemat(stream, variables, oned_as="column")


def _write_column(path: PathLike, chunks: Iterable[FloatArray], header: str) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.write(header)
        for chunk in chunks:
            for piece in np.array_split(chunk, 1 + (len(chunk) >> 16)):
                stream.write("%.7f\n" * len(piece) % tuple(piece.tolist()))
