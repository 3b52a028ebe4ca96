"""NumPy files, read and written a piece at a time. Nothing is unpickled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import DTypeLike

from dmf.dsp.arrays import RealArray
from dmf.files.atomic import replacing, write_reported
from dmf.files.samples import file_columns
from dmf.files.text import PathLike, damage_reported
from dmf.link.capture import Column, array_columns
from dmf.link.errors import DmfError


def npy_columns(path: Path) -> list[Column]:
    with damage_reported(path, "a .npy file"), path.open("rb") as stream:
        version = min(npy_format.read_magic(stream)[0], 2)
        shape, is_fortran, dtype = getattr(npy_format, f"read_array_header_{version}_0")(stream)
        offset = stream.tell()
    if dtype.kind not in "iufcb":
        raise DmfError(f"{path} holds values of type {dtype}; it must be a plain array of numbers.")
    columns = array_columns(np.broadcast_to(np.zeros((), dtype), shape), str(path))
    length, count = columns[0].length, len(columns)
    sizes = [size for size in shape if size != 1] or [1]
    if (sizes[0] == length) != is_fortran:
        return file_columns(path, dtype, offset, length, count)
    return [file_columns(path, dtype, offset + k * length * dtype.itemsize, length)[0] for k in range(count)]


@contextmanager
def npy_writer(path: PathLike, dtype: DTypeLike = np.complex64) -> Iterator[Callable[[RealArray], None]]:
    """Yield a function that appends rows. The file appears, whole, only if the block succeeds."""
    shape = [0]
    with replacing(path) as scratch, scratch.open("wb") as stream:

        def write_header() -> None:
            """NumPy pads a header so that its first dimension can grow in place."""
            header = npy_format.header_data_from_array_1_0(np.empty(0, dtype)) | {"shape": tuple(shape)}
            stream.seek(0)
            npy_format.write_array_header_1_0(stream, header)

        def append(chunk: RealArray) -> None:
            shape[:] = shape[0] + len(chunk), *chunk.shape[1:]
            with write_reported(path):  # here, since another file's block may be open inside this one
                stream.write(np.ascontiguousarray(chunk, dtype).data)

        write_header()
        yield append
        write_header()
