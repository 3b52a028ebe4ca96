"""Files of named arrays: MATLAB's of every version, other HDF5 files, and NumPy's."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dmf.files.npy import npy_columns
from dmf.files.text import PathLike, damage_reported
from dmf.link.capture import Column, array_columns
from dmf.link.errors import DmfError

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")


@dataclass(frozen=True)
class Variables:
    """A file's numbers. A field of a structure is named `structure.field`."""

    vectors: dict[str, list[Column]]
    settings: list[tuple[str, str]]  # the scalars, by the last part of their names
    shorter: dict[str, Any] = field(default_factory=dict)  # arrays that are not among the longest


def split_variable(path: PathLike) -> tuple[PathLike, str | None]:
    """The file and the array's name in `FILE.mat:NAME`. Any other path names no array."""
    stem, _, name = str(path).rpartition(":")
    return (stem, name) if stem.lower().endswith(ARRAY_SUFFIXES) else (path, None)


def read_variables(path: Path, variable: str | None = None) -> Variables:
    """Every array of numbers in the file, or only `variable`."""
    if path.suffix.lower() == ".npy":
        return Variables({"": npy_columns(path)}, [])
    with damage_reported(path, f"a {path.suffix} file"):
        found = dict(_numbers(path))
        scalars = {name: np.ravel(array)[0] for name, array in found.items() if math.prod(array.shape) == 1}
    arrays = {name: array for name, array in found.items() if math.prod(array.shape) > 1}
    if variable is not None:
        if variable not in arrays:
            raise DmfError(f"{path} has no array named {variable!r}. It has: {', '.join(arrays) or 'none'}.")
        arrays = {variable: arrays[variable]}
    if not arrays:
        raise DmfError(f"{path} holds no array of numbers.")
    longest = max(max(array.shape) for array in arrays.values())
    shorter = {name: array for name, array in arrays.items() if max(array.shape) < longest}
    vectors = {name: array_columns(array, str(path)) for name, array in arrays.items() if name not in shorter}
    return Variables(vectors, [(name.rpartition(".")[2], str(x)) for name, x in scalars.items()], shorter)


def _numbers(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() == ".npz":
        with np.load(path) as archive:
            yield from _flatten(dict(archive), "")
        return
    import h5py

    with path.open("rb") as stream:
        if re.match(rb"# Created by Octave|# name: |Octave-1-|\x1f\x8b", stream.read(32)):
            raise DmfError(f"{path} is in Octave's own format. In Octave, save it with: save -v7 {path.name}")
    if path.suffix.lower() == ".mat" and not h5py.is_hdf5(path):
        from scipy.io import loadmat

        yield from _flatten(loadmat(path, simplify_cells=True), "")
        return
    for locking in (None, False):  # it must match that of any other handle, and some file systems have none
        try:
            yield from _flatten(h5py.File(path.resolve(), locking=locking), "")
            return
        except OSError as error:
            if isinstance(error, BlockingIOError) or "already open" in str(error):
                raise DmfError(f"{path} is held open by h5py or another program. Close it there.") from error
            if locking is False:
                raise


def _flatten(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    attributes = getattr(node, "attrs", {})
    if attributes.get("MATLAB_class") == b"char" or "MATLAB_empty" in attributes:
        return
    members = [*attributes.items(), *(node.items() if hasattr(node, "items") else ())]
    if isinstance(node, list):
        members = [(str(number), member) for number, member in enumerate(node, 1)]
    elif not hasattr(node, "items"):
        array = node if hasattr(node, "attrs") else np.asarray(node)  # HDF5 stays on disk
        if array.shape is not None and (array.dtype.kind in "iufcb" or array.dtype.names == ("real", "imag")):
            yield name, array
    for key, member in members:
        if not key.startswith(("__", "#", "MATLAB_")):
            yield from _flatten(member, f"{name}.{key}".lstrip("."))
