"""The binary files that oscilloscopes save, through RigolWFM.

Its generated parsers read the headers, and the samples stay on disk. Its `Wfm` class takes over 30 bytes for
each sample, and reads a LeCroy sequence as one acquisition, so it serves only where nothing else does.
"""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import RigolWFM
from kaitaistruct import KaitaiStream
from RigolWFM.agilent_agxx_bin import AgilentAgxxBin
from RigolWFM.rigol_7000_8000_bin import Rigol70008000Bin
from RigolWFM.tektronix_internal_isf import TektronixInternalIsf

from dmf.files.samples import file_columns, named_capture
from dmf.files.text import HEAD_BYTES, damage_reported, existing_file
from dmf.link.capture import Capture, Column, array_columns
from dmf.link.errors import DmfError
from dmf.link.timebase import rounded_rate

MAX_RIGOL_WFM_BYTES = 300_000_000  # it is read whole
_FIELD_BYTES = 256  # no field of a header is longer
_RIGOL_SHORT_HEADER_BYTES = 128  # in the 7000 and 8000 series
_TEKTRONIX_TYPES = ("i2", "i4", "u4", "u8", "f4", "f8", "u1", "i1")
_ROHDE_SCHWARZ_TYPES = {"INT8BIT": "i1", "INT16BIT": "<i2", "FLOAT": "<f4", "XYDOUBLEFLOAT": "<f4"}
_SAMPLES_START, _DIVISIONS = (
    8,
    10,
)  # Rohde & Schwarz's: bytes before the samples, and the screen's height
Trace = tuple[str, Column, float]  # its name, its samples, and their interval in seconds or 0 if unknown


class _Block(bytes):
    span: range  # where all of it is in the file


class _Headers(KaitaiStream):
    """Gives a parser its header's fields, and only the start of the samples."""

    is_as_keysight = False

    def read_bytes(self, count: int) -> bytes:
        start, block = self.pos(), _Block(super().read_bytes(min(count, _FIELD_BYTES)))
        block.span = range(start, start + count)
        self.seek(block.span.stop)
        return b"AG" if self.is_as_keysight and not start else block

    def read_bytes_full(self) -> bytes:
        return self.read_bytes(self.size() - self.pos())


class _RigolCodes(RigolWFM.Channel):
    def calc_times_and_volts(self, *_: Any, midpoint: float = 127.0, **__: Any) -> None:
        """Keep the codes, in place of two arrays of float64."""
        self.volts_at_zero = self.y_scale * midpoint - self.y_offset


def read_instrument(path: Path, kind: str, head: bytes) -> Capture:
    """A trace with another time base than the first one's is left out."""
    with damage_reported(path, f"a {kind} file"), path.open("rb") as file:
        traces = list(_READERS[kind](path, _Headers(file), head))
    _require(path, len({name for name, *_ in traces}) == len(traces), bool(traces))
    _, first, interval_s = traces[0]
    kept = {name: c for name, c, step_s in traces if (c.length, step_s) == (first.length, interval_s)}
    notes = [f"{name} has another time base, and was left out." for name, *_ in traces if name not in kept]
    rate_hz = rounded_rate(1 / interval_s) if interval_s else None
    return named_capture(path, list(kept.items()), rate_hz, notes)


def _require(path: Path, is_one_segment: bool, is_sampled: bool = True) -> None:
    if not is_one_segment:
        raise DmfError(f"{path} is a segmented acquisition (FastFrame, sequence, history). Save one segment.")
    if not is_sampled:
        raise DmfError(f"{path} holds peak-detect, FFT, I/Q or logic data. Save a plain analogue channel.")


def _on_disk(path: Path, start: int, size: int, kind: str) -> Column:
    return file_columns(path, kind, start, size // np.dtype(kind).itemsize)[0]


def _in_volts(codes: Column, gain: float, offset: float) -> Column:
    kind = np.dtype(np.float32)
    return Column(codes.length, kind, lambda *part: codes.fetch(*part).astype(kind) * gain + offset)


def _keysight(path: Path, stream: _Headers, head: bytes) -> Iterator[Trace]:
    """Rigol's .bin has the same layout under another signature."""
    stream.is_as_keysight = (head[:4], head[12]) != (b"RG01", _RIGOL_SHORT_HEADER_BYTES)
    waveforms = (AgilentAgxxBin if stream.is_as_keysight else Rigol70008000Bin)(stream).waveforms
    if stream.pos() + _FIELD_BYTES < stream.size():
        raise DmfError(f"{path} is longer than its header says, so that header is wrong. Export CSV instead.")
    _require(path, len({getattr(waveform.wfm_header, "segment_index", 0) for waveform in waveforms}) < 2)
    for number, waveform in enumerate(waveforms, 1):
        header, (buffer, *_) = waveform.wfm_header, getattr(waveform, "buffers", [waveform])
        is_float = buffer.data_header.buffer_type <= AgilentAgxxBin.BufferTypeEnum.minimum_float32
        is_analogue = getattr(header.waveform_type, "name", "unknown") in ("unknown", "normal", "average")
        if is_float and is_analogue and header.n_buffers < 2 and header.x_units != AgilentAgxxBin.UnitEnum.hz:
            volts = _on_disk(path, buffer.data_raw.span.start, len(buffer.data_raw.span), "<f4")
            name = re.sub(r"^(?=\d$)", "CH", header.waveform_label.strip()) or f"trace {number}"
            yield name, volts, header.x_increment


def _tektronix(path: Path, stream: _Headers, head: bytes) -> Iterator[Trace]:
    version = 1 if head[3:10] == b"WFM#001" else 2
    order, mark = ("le", "<") if head[0] == 0x0F else ("be", ">")
    module = import_module(f"RigolWFM.tektronix_wfm_00{version}_{order}_wfm")
    parsed = getattr(module, f"TektronixWfm00{version}{order.title()}Wfm")(stream)
    header, buffer = parsed.wfm_header, parsed.curve_buffer.span
    values, times = header.exp_dim1, header.imp_dim1
    _require(path, not parsed.static_file_info.n_fast_frames_minus_1)
    span = buffer[header.curve.data_start_offset : header.curve.postcharge_start_offset]
    codes = _on_disk(path, span.start, len(span), mark + _TEKTRONIX_TYPES[values.format])
    is_iq = b"IQ_" in np.fromfile(path, "u1", HEAD_BYTES, offset=buffer.stop).tobytes()  # in the file's notes
    is_pairs = values.storage_type == parsed.ExplicitStorageEnum.explicit_min_max
    is_vector = header.data_type <= parsed.DataTypeEnum.wfmdata_vector
    _require(path, True, is_vector and not (is_iq or is_pairs or b"Hz" in times.units))
    yield "", _in_volts(codes, values.dim_scale, values.dim_offset), times.dim_scale


def _isf(path: Path, stream: _Headers, head: bytes) -> Iterator[Trace]:
    """Each key has a long and a short form, and the short one starts the long one."""
    parsed, keys = TektronixInternalIsf(stream), "BYT_N|BN_F|BYT_O|PT_F|XIN|XUN|YMU|YOF|YZE"
    field = dict(re.findall(rf"[:;]({keys})\w* +([^;]*)", parsed.header_text.upper()))
    span, size = parsed.curve_data.span, int(parsed.byte_count_str)
    _require(path, len(span) < size + _FIELD_BYTES, field.get("PT_F") != "ENV" and field.get("XUN") != '"HZ"')
    order, kind = ">" if field["BYT_O"] == "MSB" else "<", {"RI": "i", "RP": "u", "FP": "f"}[field["BN_F"]]
    codes = _on_disk(path, span.start, size, order + kind + field["BYT_N"])
    gain, origin, zero, interval_s = (float(field[key]) for key in ("YMU", "YOF", "YZE", "XIN"))
    yield "", _in_volts(codes, gain, zero - gain * origin), interval_s


def _lecroy(path: Path, stream: _Headers, head: bytes) -> Iterator[Trace]:
    stream.seek(origin := head.index(b"WAVEDESC"))  # the file's offsets count from here
    version = "1_0" if b"LECROY_1_0" in head else "2_3"
    order, mark = ("le", "<") if head[origin + 34] else ("be", ">")
    module = import_module(f"RigolWFM.lecroy_{version}_{order}_trc")
    parsed = getattr(module, f"Lecroy{version.replace('_', '')}{order.title()}Trc")(stream)
    header = parsed.wavedesc
    _require(path, not header.is_sequence, not header.wave_array_2_len and b"Hz" not in header.hor_unit)
    span = parsed.wave_array_1.span
    codes = _on_disk(path, origin + span.start, len(span), mark + ("i2" if header.is_16bit else "i1"))
    offset = header.acq_vert_offset if version == "1_0" else header.vertical_offset
    is_thinned = getattr(header, "sparsing_factor", 0) > 1  # the interval may be that before or after
    yield "", _in_volts(codes, header.vertical_gain, -offset), 0 if is_thinned else header.horiz_interval


def _rohde_schwarz(path: Path, *_: Any) -> Iterator[Trace]:
    """Either file of a pair: the settings in NAME.bin, as XML, and the samples in NAME.Wfm.bin."""
    settings, samples = (Path(re.sub(r"(?i)(\.wfm)?\.bin$", end, str(path))) for end in (".bin", ".Wfm.bin"))
    if not settings.is_file():
        raise DmfError(f"{path} needs its Rohde & Schwarz header, {settings}, or else --dtype.")
    tags = {node.get("Name"): node.attrib for node in ElementTree.parse(settings).iter()}
    value = {name: tag.get("Value", "").rpartition("_")[2] for name, tag in tags.items()}
    is_sampled = value["TraceType"] in ("NORMAL", "AVERAGE") and value.get("SourceType") != "SPECTRUM"
    _require(path, int(value["NumberOfAcquisitions"]) == 1, is_sampled)
    prefix, keys = "MultiChannel" * (value["MultiChannelExport"] == "ON"), ["Value"]
    if prefix:
        keys = [k for k, state in tags[f"{prefix}ExportState"].items() if k[:2] + state[-3:] == "I__ON"]
    kind, length = _ROHDE_SCHWARZ_TYPES[value["SignalFormat"]], int(value["RecordLength"])
    count = len(keys) + 2 * value["SignalFormat"].startswith("XY")  # a time is as wide as two samples
    start = _SAMPLES_START + int(value["LeadingSettlingSamples"]) * count * np.dtype(kind).itemsize
    columns = file_columns(existing_file(samples), kind, start, length, count)
    for key, column in zip(keys, columns[-len(keys) :], strict=True):
        if column.dtype.kind == "i":
            names = ("Scale", "Offset", "Position")
            scale, offset, position = (float(tags[f"{prefix}Vertical{name}"][key]) for name in names)
            gain = _DIVISIONS * scale / int(value["NofQuantisationLevels"])
            column = _in_volts(column, gain, offset - position * scale)
        name = tags[f"{prefix}Source"][key].removeprefix("eRS_SIGNAL_SOURCE_")
        yield name, column, (float(value["XStop"]) - float(value["XStart"])) / length


def _rigol(path: Path, *_: Any) -> Iterator[Trace]:
    try:
        wfm = RigolWFM.Wfm.from_file(str(existing_file(path, MAX_RIGOL_WFM_BYTES)), selected="")
    except ValueError as error:
        raise DmfError(f"RigolWFM cannot read {path} ({error}). Save the capture as .bin or CSV.") from error
    for channel in wfm.channels:
        if volts := getattr(channel.waveform.header, "channel_data", None):
            (column,) = array_columns(volts[channel.channel_number - 1], str(path))
        else:
            codes = _RigolCodes(channel.waveform, channel.channel_number, wfm.parser_name)
            column = _in_volts(array_columns(codes.raw, str(path))[0], -codes.y_scale, codes.volts_at_zero)
        yield f"CH{channel.channel_number}", column, channel.seconds_per_point


_READERS: dict[str, Callable[[Path, _Headers, bytes], Iterator[Trace]]] = {
    "Keysight or Rigol .bin": _keysight,
    "Tektronix .wfm": _tektronix,
    "Tektronix .isf": _isf,
    "LeCroy .trc": _lecroy,
    "Rohde & Schwarz .bin": _rohde_schwarz,
    "Rigol or Tektronix .wfm": _rigol,
}
