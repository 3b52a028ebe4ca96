"""Writing symbols or their bits a piece at a time, in the format that a file's name asks for."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from dmf.dsp.arrays import RealArray
from dmf.files.atomic import replacing, write_reported
from dmf.files.npy import npy_writer
from dmf.files.text import PathLike
from dmf.link.errors import DmfError

TEXT_SUFFIXES = (".csv", ".txt")
SYMBOL_SUFFIXES = (".npy", ".mat", *TEXT_SUFFIXES)
MAX_MAT_ROWS = 1 << 26  # a version 5 file, which every instrument's software reads, is built in memory
_TEXT_ROWS = 1 << 16  # formatted at once
Append = Callable[[RealArray], None]


def checked_suffix(path: PathLike, allowed: tuple[str, ...]) -> str:
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise DmfError(
            f"cannot tell which format to write {path} in. End its name with {', '.join(allowed)}."
        )
    return suffix


def symbol_writer(path: PathLike, dtype: DTypeLike = np.complex64) -> AbstractContextManager[Append]:
    """For pieces of shape (rows,). The file appears, whole, only if the block succeeds."""
    return _writer(path, "symbols", dtype, "I,Q", _symbol_text)


def bit_writer(path: PathLike, width: int) -> AbstractContextManager[Append]:
    """As `symbol_writer`, for pieces of shape (rows, width)."""
    return _writer(path, "bits", np.uint8, _bit_titles(width), _bit_text)


def llr_writer(path: PathLike, width: int) -> AbstractContextManager[Append]:
    """As `bit_writer`."""
    return _writer(path, "llr", np.float32, _bit_titles(width), _llr_text)


def write_mat(path: PathLike, **variables: RealArray) -> None:
    from scipy.io import savemat

    with replacing(path) as scratch, scratch.open("wb") as stream:
        savemat(stream, variables, oned_as="column")


class Gathered:
    """The pieces of a .mat file's one array."""

    def __init__(self, path: PathLike) -> None:
        self._path, self._rows = path, 0
        self.pieces: list[RealArray] = []

    def append(self, piece: RealArray) -> None:
        self.pieces.append(piece)
        self._rows += len(piece)
        if self._rows > MAX_MAT_ROWS:
            raise DmfError(f"{self._path} would pass the {MAX_MAT_ROWS:,} rows of a .mat file. Write .npy.")


@contextmanager
def _writer(
    path: PathLike, name: str, dtype: DTypeLike, titles: str, as_text: Callable[[RealArray], bytes]
) -> Iterator[Append]:
    suffix = checked_suffix(path, SYMBOL_SUFFIXES)
    if suffix == ".npy":
        with npy_writer(path, dtype) as append:
            yield append
    elif suffix == ".mat":
        gathered = Gathered(path)
        yield gathered.append
        write_mat(path, **{name: np.concatenate(gathered.pieces, dtype=dtype)})
    else:
        with replacing(path) as scratch, scratch.open("wb") as stream:
            stream.write(f"{titles}\n".encode())

            def append_text(rows: RealArray) -> None:
                with write_reported(path):
                    stream.writelines(map(as_text, np.array_split(rows, 1 + len(rows) // _TEXT_ROWS)))

            yield append_text


def _symbol_text(symbols: RealArray) -> bytes:
    return b"%.9g,%.9g\n" * len(symbols) % tuple(np.c_[symbols.real, symbols.imag].ravel().tolist())


def _bit_titles(width: int) -> str:
    return ",".join(f"bit{n}" for n in reversed(range(width)))


def _llr_text(llrs: RealArray) -> bytes:
    return (b",".join([b"%.5g"] * llrs.shape[1]) + b"\n") * len(llrs) % tuple(llrs.ravel().tolist())


def _bit_text(bits: RealArray) -> bytes:
    text = np.full((len(bits), 2 * bits.shape[1]), ord(","), np.uint8)
    text[:, ::2], text[:, -1] = bits + ord("0"), ord("\n")
    return text.tobytes()
