"""Reading a capture from any file that holds one."""

import re
import warnings
from pathlib import Path

import numpy as np

from dmf.files.rates import stated_rate_hz
from dmf.files.recordings import SIGMF_SUFFIXES, read_sigmf
from dmf.files.samples import file_columns, named_capture
from dmf.files.table.ila import read_ila
from dmf.files.table.scope import read_scope_text
from dmf.files.text import HEAD_BYTES, PathLike, damage_reported, existing_file, open_text
from dmf.files.times import axis_columns, time_axis
from dmf.files.variables import ARRAY_SUFFIXES, read_variables, split_variable
from dmf.link.capture import CHUNK_SAMPLES, array_columns
from dmf.link.capture import Capture as Capture
from dmf.link.errors import DmfError

RAW_SUFFIXES = (".bin", ".raw", ".i16", ".int16")
MAX_WAV_BYTES = 2_000_000_000  # it is read whole
_INSTRUMENTS = {  # how each kind starts
    "Keysight or Rigol .bin": rb"[AR]G[01]\d",
    "Tektronix .wfm": rb"(\x0f\x0f|\xf0\xf0):WFM#",
    "Tektronix .isf": rb":WFM[PO].*:CURVE? #",
    "LeCroy .trc": rb".*WAVEDESC\0",
    "Rohde & Schwarz .bin": rb".{0,3}<\?xml.{0,200}<Database",
}
_NAMES = {"Rohde & Schwarz .bin": ".wfm.bin", "Rigol or Tektronix .wfm": ".wfm"}  # these have no one start
_NOT_READ = {
    rb"(\xff\xfe)?Title:.*Plotname:": "a SPICE raw file. Export text, with a fixed time step",
    rb"PK\x03\x04|\x1f\x8b\x08": "an archive or a spreadsheet. Unpack it, or save it as CSV",
    rb"\x93NUMPY|\x89HDF|MATLAB \d": "a NumPy, HDF5 or MATLAB file. End its name with .npy, .h5 or .mat",
    rb"TDSm|%WDF|BLUE(EEEI|IEEE)": "a TDMS, WDF or BLUE file. Export it as CSV or .mat",
    rb"\x89PNG": "a picture. Save the waveform, not the screen",
}
_AXIS_TEST_SAMPLES = 1 << 14
_SHORTEST_WAVEFORM = 0.01  # of the longest array: anything shorter is taken for settings or taps


def read_capture(
    path: PathLike, dtype: str | None = None, raw_channels: int = 1, variable: str | None = None
) -> Capture:
    """A capture from .npy, .npz, .mat, HDF5, SigMF, WAV, an oscilloscope's own file, bare samples or text.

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
    return _read_raw(file, dtype, raw_channels) if dtype else _read_by_signature(file, raw_channels)


def _read_by_signature(path: Path, raw_channels: int) -> Capture:
    with path.open("rb") as file, open_text(path) as stream:
        head, text = file.read(HEAD_BYTES), stream.read(HEAD_BYTES)
    kinds = [kind for kind, start in _INSTRUMENTS.items() if re.match(start, head, re.DOTALL)]
    kinds += [kind for kind, end in _NAMES.items() if path.name.lower().endswith(end) and b"\0" in head]
    if kinds:
        from dmf.files.instruments import read_instrument

        return read_instrument(path, kinds[0], head)
    if re.match(rb"(RIF[FX]|RF64)....WAVE", head, re.DOTALL):
        return _read_wav(path)
    for start, cause in _NOT_READ.items():
        if re.match(start, head.replace(b"\0", b""), re.DOTALL):
            raise DmfError(f"{path} is {cause}.")
    if path.suffix.lower() in RAW_SUFFIXES and not re.search(r"(\n[-+ \d.,;\teE]+){8}\n", text):
        return _read_raw(path, None, raw_channels)
    return read_ila(path) if re.search("(?i)sample in buffer", text) else read_scope_text(path)


def _read_wav(path: Path) -> Capture:
    from scipy.io import wavfile

    with damage_reported(path, "a WAV file"), warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "Reached EOF")
        rate_hz, samples = wavfile.read(existing_file(path, MAX_WAV_BYTES))
    return Capture(samples, float(rate_hz), str(path))


def _read_raw(path: Path, dtype: str | None, channels: int) -> Capture:
    try:
        sample = np.dtype(dtype or "<i2")
    except (TypeError, ValueError, SyntaxError):
        sample = np.dtype(object)
    if sample.kind not in "iuf":
        raise DmfError(f"{dtype!r} is not a type of sample, such as int8, uint8, int16, '>i2' or float32.")
    length, spare = divmod(path.stat().st_size, sample.itemsize * max(channels, 1))
    if spare:
        raise DmfError(
            f"{path} has {spare} bytes left over when read as {channels} channel(s) of {sample.name}. "
            "It is cut short or has a header, or --dtype or --raw-channels is wrong."
        )
    capture = Capture(file_columns(path, sample, 0, length, channels), name=str(path))
    if not dtype:
        capture.notes.append(f"{path} was read as little-endian int16; --dtype chooses another type.")
        capture.assumed.append("bare little-endian int16 samples with no header (--dtype)")
    return capture


def _read_arrays(path: Path, variable: str | None) -> Capture:
    variables = read_variables(path)
    vectors = variables.vectors if variable is None else read_variables(path, variable).vectors
    if variable is None and float(dict(variables.settings).get("NumSegments", 1)) > 1:
        raise DmfError(f"{path} is a segmented acquisition. Name one segment's array, as in {path}:NAME.")
    beside = {name: columns for name, columns in variables.vectors.items() if name not in vectors}
    rate_hz, length = stated_rate_hz(variables.settings), next(iter(vectors.values()))[0].length
    named = [(name, column) for name, columns in (vectors | beside).items() for column in columns]
    named = [(name, column) for name, column in named if column.length == length]
    axes = axis_columns([(name, column.fetch(0, min(length, _AXIS_TEST_SAMPLES))) for name, column in named])
    for name, column in (named[k] for k in axes):
        axis = time_axis(name, lambda row: f"{path}, sample {row:,},")
        for first in range(0, length, CHUNK_SAMPLES):
            axis.add(column.fetch(first, min(first + CHUNK_SAMPLES, length)))
        rate_hz = axis.rate_hz(rate_hz)
    channels = [(name, column) for k, (name, column) in enumerate(named) if k not in axes and name in vectors]
    if not channels:
        raise DmfError(f"{path} holds times or counts, but no signal.")
    capture = named_capture(path, channels, rate_hz)
    if variable is None:
        capture.others = {
            name: Capture(array_columns(array, name), rate_hz, f"{path}:{name}")
            for name, array in variables.shorter.items()
            if array.dtype.kind in "iuf" and array.size == max(array.shape) >= _SHORTEST_WAVEFORM * length
        }
    if capture.others:
        capture.names = [name for name, _ in channels]
        capture.notes.append(f"Of the arrays in {path}, the longest was read: {', '.join(dict(channels))}.")
    return capture
