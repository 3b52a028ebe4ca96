"""Reading a capture from any file that holds one."""

from pathlib import Path

import numpy as np

from dmf.files.rates import stated_rate_hz
from dmf.files.recordings import SIGMF_SUFFIXES, read_sigmf
from dmf.files.samples import CHUNK_SAMPLES, array_columns, file_columns
from dmf.files.samples import Capture as Capture
from dmf.files.scope import read_scope_text
from dmf.files.text import PathLike, existing_file
from dmf.files.times import TimeAxis, axis_columns
from dmf.files.variables import ARRAY_SUFFIXES, read_variables, split_variable
from dmf.link.errors import DmfError

RAW_SUFFIXES = (".bin", ".raw", ".i16", ".int16")
_AXIS_TEST_SAMPLES = 1 << 14
_SHORTEST_WAVEFORM = 0.01  # of the longest array: anything shorter is taken for settings or taps


def read_capture(
    path: PathLike, dtype: str | None = None, raw_channels: int = 1, variable: str | None = None
) -> Capture:
    """A capture from .npy, .npz, .mat, HDF5, SigMF, bare samples or a table of text.

    `dtype` (such as "int8" or ">i2") marks the file as bare samples, with `raw_channels` interleaved.
    `variable`, or `FILE.mat:NAME`, chooses an array; otherwise each of the longest arrays is a channel.
    """
    path, named = split_variable(path)
    if named is not None and variable not in (None, named):
        raise DmfError(f"{path}:{named} and --variable {variable} name different arrays; give one.")
    file, variable = existing_file(path), variable if named is None else named
    suffix = file.suffix.lower()
    if suffix in SIGMF_SUFFIXES:
        return read_sigmf(file)
    if suffix in ARRAY_SUFFIXES:
        return _read_arrays(file, variable)
    if dtype or suffix in RAW_SUFFIXES:
        return _read_raw(file, dtype, raw_channels)
    return read_scope_text(file)


def _read_raw(path: Path, dtype: str | None, channels: int) -> Capture:
    try:
        sample = np.dtype(dtype or "<i2")
    except (TypeError, ValueError, SyntaxError):
        sample = np.dtype(object)
    if sample.kind not in "iuf":
        raise DmfError(
            f"{dtype!r} is not a type of sample. Use int8, uint8, int16, '>i2', float32 or the like."
        )
    length, spare = divmod(path.stat().st_size, sample.itemsize * max(channels, 1))
    if spare:
        raise DmfError(
            f"{path} has {spare} bytes left over when read as {channels} channel(s) of {sample.name}. "
            "It is cut short, or --dtype or --raw-channels is wrong."
        )
    capture = Capture(file_columns(path, sample, 0, length, channels), name=str(path))
    if not dtype:
        capture.notes.append(f"{path} was read as little-endian int16; --dtype chooses another type.")
        capture.assumed.append("bare little-endian int16 samples with no header (--dtype)")
    return capture


def _read_arrays(path: Path, variable: str | None) -> Capture:
    variables = read_variables(path)
    vectors = variables.vectors if variable is None else read_variables(path, variable).vectors
    beside = {name: columns for name, columns in variables.vectors.items() if name not in vectors}
    rate_hz, length = stated_rate_hz(variables.settings), next(iter(vectors.values()))[0].length
    named = [(name, column) for name, columns in (vectors | beside).items() for column in columns]
    named = [(name, column) for name, column in named if column.length == length]
    axes = axis_columns([(name, column.fetch(0, min(length, _AXIS_TEST_SAMPLES))) for name, column in named])
    for name, column in (named[k] for k in axes):
        axis = TimeAxis(name, lambda row: f"{path}, sample {row:,},")
        for first in range(0, length, CHUNK_SAMPLES):
            axis.add(column.fetch(first, min(first + CHUNK_SAMPLES, length)))
        rate_hz = axis.rate_hz(rate_hz)
    channels = [(name, column) for k, (name, column) in enumerate(named) if k not in axes and name in vectors]
    if not channels:
        raise DmfError(f"{path} holds times or counts, but no signal.")
    listing = ", ".join(f"{number} is {name}" for number, (name, _) in enumerate(channels, 1))
    notes = [f"Of the channels in {path}, {listing}."] if len(dict(channels)) > 1 else []
    capture = Capture([column for _, column in channels], rate_hz, str(path), notes=notes)
    if variable is None:
        capture.others = {
            name: Capture(array_columns(array, name), rate_hz, f"{path}:{name}")
            for name, array in variables.shorter.items()
            if array.dtype.kind in "iuf" and array.size == max(array.shape) >= _SHORTEST_WAVEFORM * length
        }
    if capture.others or len(dict(channels)) > 1:
        capture.names = [name for name, _ in channels]
    if capture.others:
        capture.notes.append(f"Of the arrays in {path}, the longest was read: {', '.join(dict(channels))}.")
    return capture
