"""SigMF recordings. Ours also carry the link and the symbols that were sent, in a `dmf` extension."""

import hashlib
import json
import re
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.files.atomic import replacing
from dmf.files.samples import file_columns
from dmf.files.text import PathLike, damage_reported, existing_file, read_text
from dmf.link.capture import Capture, Sent, require_real
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

SIGMF_SUFFIXES = (".sigmf-meta", ".sigmf-data", ".sigmf")
EXTENSION_VERSION = "1.0.0"
MAX_METADATA_BYTES = 500_000_000


def read_sigmf(path: Path) -> Capture:
    """Either file of a pair, or an archive. The checksum is not verified: that would double the reading."""
    with damage_reported(path, "a SigMF recording"):
        metadata, data, offset, size = _open_archive(path) if path.suffix == ".sigmf" else _open_pair(path)
        head, segments = metadata["global"], metadata.get("captures") or [{}]
        form = re.fullmatch(r"([rc])([fiu])(8|16|32|64)(?:_([lb])e)?", head["core:datatype"])
        if not form:
            raise DmfError(f"{path} has the datatype {head['core:datatype']!r}, which SigMF does not define.")
        require_real(np.dtype(complex if form[1] == "c" else float), str(path))
        if any(segment.get("core:header_bytes") for segment in segments[1:]):
            raise DmfError(f"{path} has headers between its segments; save one segment in each recording.")
        dtype = np.dtype(f"{'>' if form[4] == 'b' else '<'}{form[2]}{int(form[3]) // 8}")
        skipped, channels = segments[0].get("core:header_bytes", 0), head.get("core:num_channels", 1)
        length, spare = divmod(size - skipped - head.get("core:trailing_bytes", 0), dtype.itemsize * channels)
        if spare or length < head.get("dmf:sample_count", 0):
            raise DmfError(f"{data} is cut short, after {length:,} samples. Save or copy it again.")
        columns = file_columns(data, dtype, offset + skipped, length, channels)
        return Capture(columns, head.get("core:sample_rate"), str(path), *_read_extension(path, head))


def write_sigmf(
    path: PathLike,
    chunks: Iterable[RealArray],
    rate_hz: float,
    link: LinkConfig | None = None,
    known: Sent | None = None,
    description: str = "",
) -> Path:
    """Write both files from chunks of shape (samples,) or (samples, channels); return the metadata's path."""
    from sigmf import SigMFFile

    stem = re.sub(r"\.sigmf(-meta|-data)?$", "", str(path))
    digest, length = hashlib.sha512(), 0
    with replacing(f"{stem}.sigmf-meta") as meta, replacing(f"{stem}.sigmf-data") as data:
        with data.open("wb") as stream:
            for chunk in chunks:
                is_kept = chunk.dtype.kind in "iu" and chunk.itemsize <= 4
                stored = np.ascontiguousarray(chunk, chunk.dtype.newbyteorder("<") if is_kept else "<f4")
                stream.write(stored.data)
                digest.update(stored.data)
                length += len(stored)
        if not length:
            raise DmfError(f"there are no samples to write to {path}.")
        head = {
            "core:datatype": f"r{stored.dtype.kind}{8 * stored.itemsize}{'_le' * (stored.itemsize > 1)}",
            "core:num_channels": stored.size // len(stored),
            "core:sample_rate": float(rate_hz),
            "core:sha512": digest.hexdigest(),
            "core:recorder": "dmf",
            "core:description": description,
            "core:extensions": [{"name": "dmf", "version": EXTENSION_VERSION, "optional": True}],
            "dmf:sample_count": length,
        }
        recording = SigMFFile(global_info=head)
        recording.add_capture(0)
        metadata = recording.ordered_metadata()
        if link is not None:
            metadata["global"]["dmf:link"] = link.to_dict()
        if known is not None:
            metadata["global"]["dmf:sent"] = list(map(_pack, known if isinstance(known, list) else [known]))
        meta.write_text(json.dumps(metadata), encoding="utf-8")
    return Path(f"{stem}.sigmf-meta")


def _pack(symbols: RealArray) -> dict[str, Any]:
    points, indices = np.unique(symbols, return_inverse=True)
    return {"points": np.c_[points.real, points.imag].tolist(), "indices": indices.tolist()}


def _read_extension(path: Path, head: dict[str, Any]) -> tuple[LinkConfig | None, Sent | None]:
    extensions = [entry for entry in head.get("core:extensions", []) if isinstance(entry, dict)]
    for version in (entry["version"] for entry in extensions if entry["name"] == "dmf"):
        if not version.startswith("1."):
            raise DmfError(f"{path} uses version {version} of dmf's fields. Update dmf to read it.")
    link = LinkConfig.from_dict(head["dmf:link"]) if "dmf:link" in head else None
    sent = [(np.array(band["points"]) @ [1, 1j])[band["indices"]] for band in head.get("dmf:sent", [])]
    return link, sent[0] if len(sent) == 1 and not (link and link.bands) else sent or None


def _open_pair(path: Path) -> tuple[dict[str, Any], Path, int, int]:
    """The metadata, and the file, offset and size of the samples."""
    metadata = json.loads(read_text(path.with_suffix(".sigmf-meta"), MAX_METADATA_BYTES))
    name = metadata["global"].get("core:dataset")
    data = existing_file(path.with_name(name) if name else path.with_suffix(".sigmf-data"))
    return metadata, data, 0, data.stat().st_size


def _open_archive(path: Path) -> tuple[dict[str, Any], Path, int, int]:
    with tarfile.open(path, "r:") as archive:
        meta, data = ([entry for entry in archive if entry.name.endswith(end)] for end in SIGMF_SUFFIXES[:2])
        stream = archive.extractfile(meta[0]) if len(meta) == len(data) == 1 else None
        if stream is None:
            raise DmfError(f"{path} holds {len(data)} recordings; unpack it and name one.")
        return json.loads(stream.read(MAX_METADATA_BYTES)), path, data[0].offset_data, data[0].size
