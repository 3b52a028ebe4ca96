"""Known symbols: complex values, I and Q columns, or labels or bits with a mapping."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import ComplexArray, RealArray
from dmf.files.text import PathLike
from dmf.files.vectors import read_vectors
from dmf.link.bit_columns import labels_from_bits
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.qam import MAPPINGS, constellation, mapped_points

_QUADRATURE_TITLE = re.compile(r"(?<![a-z])(q|im|imag|imaginary|quadrature)(?![a-z])", re.IGNORECASE)
_IN_PHASE_TITLE = re.compile(r"(?<![a-z])(i|re|real|in.?phase)(?![a-z])", re.IGNORECASE)
_POLAR_TITLE = re.compile(r"(?<![a-z])(mag|magnitude|angle|(?<!in.)phase)(?![a-z])", re.IGNORECASE)


def read_symbols(
    path: PathLike, link: LinkConfig | None = None, mapping: PathLike | None = None
) -> ComplexArray:
    """One band's symbols, at the file's own scale. `FILE.mat:NAME` chooses a variable.

    Labels and bits need a `mapping`: one of MAPPINGS, or a file that lists the points in label order.
    A link with its own constellation is its own mapping.
    """
    return _read_bands(path, [link or LinkConfig()], mapping)[0]


def read_band_symbols(
    paths: Sequence[PathLike], link: LinkConfig, mapping: PathLike | None = None
) -> list[ComplexArray]:
    """The symbols of each band, from a file for each, or from one file with the bands side by side."""
    bands = link.split()
    if len(paths) == 1:
        return _read_bands(paths[0], bands, mapping)
    if len(paths) != len(bands):
        raise DmfError(
            f"there are {len(paths)} files of known symbols for {len(bands)} band(s); give one for each."
        )
    return [read_symbols(path, band, mapping) for path, band in zip(paths, bands, strict=True)]


def _read_bands(path: PathLike, bands: Sequence[LinkConfig], mapping: PathLike | None) -> list[ComplexArray]:
    named = read_vectors(path).columns
    if any(_POLAR_TITLE.search(title) for title, _ in named):
        raise DmfError(f"{path} seems to hold magnitudes and phases; known symbols need I and Q.")
    in_phase = [values for title, values in named if _IN_PHASE_TITLE.search(title)]
    quadrature = [values for title, values in named if _QUADRATURE_TITLE.search(title)]
    columns = [values for _, values in named]
    if labels := labels_from_bits(str(path), columns, bands):
        return [_points(path, "bits", band, mapping)[each] for each, band in zip(labels, bands, strict=True)]
    complexes = [values for values in columns if np.iscomplexobj(values)]
    if len(complexes) == len(bands):
        return [values.astype(complex) for values in complexes]
    if not complexes and len(columns) == len(bands):
        return [
            _from_labels(path, values, band, mapping) for values, band in zip(columns, bands, strict=True)
        ]
    if not len(in_phase) == len(quadrature) == len(bands) or any(map(np.array_equal, in_phase, quadrature)):
        in_phase, quadrature = columns[0::2], columns[1::2]
    if complexes or not len(in_phase) == len(quadrature) == len(bands):
        titles = ", ".join(dict.fromkeys(title for title, _ in named if title))
        raise DmfError(
            f"{path} holds {len(columns)} column(s){f' ({titles})' * bool(titles)} for {len(bands)} band(s). "
            "Each band needs one of complex values, one of labels, or two of I and Q; save only those."
        )
    pairs: list[ComplexArray] = [i + 1j * q for i, q in zip(in_phase, quadrature, strict=True)]
    if any(len(pair) >= 32 and min(pair.real.min(), pair.imag.min()) >= 0 for pair in pairs):
        raise DmfError(
            f"{path} has no negative I or Q. Centre the levels on zero, or save one column of labels."
        )
    return pairs


def _from_labels(
    path: PathLike, values: RealArray, link: LinkConfig, mapping: PathLike | None
) -> ComplexArray:
    values = values.astype(float)
    if values.min() < 0 or (values % 1).any():
        if not constellation(link).imag.any():
            return values.astype(complex)
        raise DmfError(
            f"{path} holds one column of real values, such as {values[values.argmin()]:g}. "
            "Known symbols are complex values, I and Q columns, or whole labels from 0."
        )
    points = _points(path, "labels", link, mapping)
    if values.min() == 1 and values.max() == len(points):  # counted from 1, as MATLAB's indices are
        values -= 1
    if values.max() >= len(points):
        raise DmfError(
            f"{path} has the label {values.max():g}, but there are {len(points)} points. Check --qam."
        )
    if len(values) >= 32 and values.max() < len(points) // 2:
        raise DmfError(
            f"{path} has no label above {values.max():g}, but there are {len(points)} points. Check --qam."
        )
    return points[values.astype(int)]


def _points(path: PathLike, held: str, link: LinkConfig, mapping: PathLike | None) -> ComplexArray:
    if mapping is None and not link.constellation:
        raise DmfError(
            f"{path} holds {held}, and transmitters map those differently. "
            f"Give --mapping: {', '.join(MAPPINGS)}, or a file of the points in label order."
        )
    return read_mapping(mapping or "gray", link)


def _listed_points(path: PathLike, link: LinkConfig) -> ComplexArray:
    """A file's points in the order of their labels: that of its rows, unless a first column gives them."""
    columns = [values for _, values in read_vectors(path).columns]
    if len(columns) == 3 or (len(columns) == 2 and np.iscomplexobj(columns[1])):
        points = columns[1] if len(columns) == 2 else columns[1] + 1j * columns[2]
        points = points[np.argsort(columns[0])]
    else:
        points = read_symbols(path, link)
    if len(np.unique(points)) != link.qam or len(points) != link.qam:
        raise DmfError(f"{path} must list {link.qam} different points, one for each label. Check --qam.")
    return points


def read_mapping(mapping: PathLike, link: LinkConfig) -> ComplexArray:
    """The point of each label, shape (qam,), under one of MAPPINGS or as a file lists them."""
    if str(mapping) in MAPPINGS:
        return mapped_points(link, str(mapping))
    if not Path(mapping).exists():
        raise DmfError(f"the mapping {str(mapping)!r} is neither a file nor one of {', '.join(MAPPINGS)}.")
    return _listed_points(mapping, link)
