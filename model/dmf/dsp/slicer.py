"""Deciding which point of a constellation a value stands for."""

from typing import NamedTuple

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray

_CELLS = 128  # along each axis of the look-up table
_REACH = 1.5  # of that table, over the outermost point's: values beyond it are rare
_OVERLAP = 1e-3  # of a cell, by which each is widened so that rounding cannot pick the wrong one


class Slicer(NamedTuple):
    """A constellation in the form that compiled code decides on."""

    points: ComplexArray  # (order,), by label
    side: int  # levels on each axis of a Gray-coded square constellation of unit power, or else 0
    cells: IntArray  # a square table of labels around the origin, inverted where a cell holds others too
    cells_per_unit: float
    neighbours: IntArray  # (order, order): for each point, every label by its distance, its own first
    gaps: FloatArray  # those distances


def make_slicer(points: ComplexArray, side: int) -> Slicer:
    """Decision regions are convex, so a cell whose four corners agree lies wholly in one."""
    points = np.array(points, complex)
    distances = np.abs(points[:, None] - points).astype(np.float32)
    around = np.argsort(distances, kind="stable").astype(np.uint16), np.sort(distances)
    cells_per_unit = _CELLS / 2 / _REACH / float(np.abs(points.view(float)).max())
    edges = (np.arange(_CELLS)[:, None] + [-_OVERLAP, 1 + _OVERLAP] - _CELLS / 2).ravel() / cells_per_unit
    searching = Slicer(points, side, np.full((_CELLS, _CELLS), -1, np.int16), cells_per_unit, *around)
    corners = label_all(searching, (edges[:, None] + 1j * edges).ravel()).astype(np.int16)
    first, *others = (corners.reshape(_CELLS, 2, _CELLS, 2)[:, i, :, q] for i in (0, 1) for q in (0, 1))
    return searching._replace(cells=np.where(np.equal(first, others).all(axis=0), first, ~first))


def label_all(slicer: Slicer, values: ComplexArray) -> IntArray:
    """The label of the point nearest to each of a row of values, as uint16."""
    labels = np.empty(len(values), np.uint16)
    _label_all(slicer, np.ascontiguousarray(values, np.complex64), labels)
    return labels


@numba.njit(inline="always")
def label_of(points: ComplexArray, cells: IntArray, cells_per_unit: float, value: complex) -> int:
    """One label, given the fields of a `Slicer`."""
    scale, middle = np.float32(cells_per_unit), np.float32(_CELLS / 2)
    i, q = value.real * scale + middle, value.imag * scale + middle
    best = cells[np.uint32(i), np.uint32(q)] if 0 <= i < _CELLS and 0 <= q < _CELLS else -1
    least = 1e30
    for label in range(len(points) if best < 0 else 0):
        distance = (points[label].real - value.real) ** 2 + (points[label].imag - value.imag) ** 2
        best, least = (label, distance) if distance < least else (best, least)
    return max(best, 0)


@numba.njit(inline="always")
def label_near(cells: IntArray, cells_per_unit: float, value: complex) -> np.uint16:
    """As `label_of`, with no branch, but beside a boundary or far out it may give a neighbour."""
    scale, middle, top = np.float32(cells_per_unit), np.float32(_CELLS / 2), np.float32(_CELLS - 1)
    i, q = (
        min(max(value.real * scale + middle, np.float32(0)), top),
        min(max(value.imag * scale + middle, np.float32(0)), top),
    )
    label = cells[np.uint32(i), np.uint32(q)]
    return np.uint16(label ^ label >> 15)


@numba.njit(cache=True, nogil=True)
def _label_all(slicer: Slicer, values: ComplexArray, labels: IntArray) -> None:
    points, side, cells, cells_per_unit = slicer[:4]
    if side:
        _label_square(values.view(np.float32), side, labels)
    else:
        for k in range(len(values)):
            labels[k] = label_of(points, cells, cells_per_unit, values[k])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _label_square(axes: FloatArray, side: int, labels: IntArray) -> None:
    scale, middle = np.float32(np.sqrt((side * side - 1) / 6)), np.float32(side / 2)
    bottom, top = np.float32(0), np.float32(side - 1)
    for k in range(len(labels)):
        i = np.int32(min(max(axes[2 * k] * scale + middle, bottom), top))
        q = np.int32(min(max(axes[2 * k + 1] * scale + middle, bottom), top))
        labels[k] = (i ^ (i >> 1)) * side + (q ^ (q >> 1))
