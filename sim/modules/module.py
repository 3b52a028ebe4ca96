"""One module of the RTL, driven with arrays: a row for each clock."""

import ctypes
import itertools
import weakref
from collections.abc import Mapping, Sequence

import numpy as np

from dmf.link.config import LinkConfig
from sim import coverage
from sim.design import design
from sim.modules.bits import Layout, from_bits, to_bits
from sim.modules.build import build


class _Column(ctypes.Structure):
    _fields_ = (("port", ctypes.c_void_p), ("bytes", ctypes.c_size_t), ("rows", ctypes.c_void_p))


class _Memory(ctypes.Structure):
    _fields_ = (
        *((name, _Column) for name in ("address", "data")),
        *((name, ctypes.c_size_t) for name in ("words", "latency")),
        ("due", ctypes.c_void_p),
    )


class Trace:
    """A module's outputs just before each rising edge. So a register shows row n's input in row n + 1."""

    def __init__(self, rows: Mapping[str, np.ndarray], widths: Mapping[str, int]) -> None:
        self._rows, self._widths = rows, widths

    def __getitem__(self, name: str) -> np.ndarray:
        return self.unsigned(name)

    def unsigned(self, name: str, *shape: int) -> np.ndarray:
        """Shape (clocks, *shape): the port in equal parts, the lowest first."""
        return from_bits(self._bits(name), shape, signed=False)

    def signed(self, name: str, *shape: int) -> np.ndarray:
        return from_bits(self._bits(name), shape, signed=True)

    def fields(self, name: str, layout: Layout) -> dict[str, np.ndarray]:
        return layout.unpack(self._bits(name))

    def when(self, name: str) -> np.ndarray:
        """The rows in which a signal is high."""
        return np.flatnonzero(self[name])

    def at(self, rows: np.ndarray | slice) -> "Trace":
        return Trace({name: column[rows] for name, column in self._rows.items()}, self._widths)

    @staticmethod
    def joined(traces: Sequence["Trace"]) -> "Trace":
        rows = {name: np.concatenate([trace._rows[name] for trace in traces]) for name in traces[0]._rows}
        return Trace(rows, traces[0]._widths)

    def _bits(self, name: str) -> np.ndarray:
        return np.unpackbits(self._rows[name], axis=1, count=self._widths[name], bitorder="little")


class Module:
    """Its registers and memories power up at random, from `seed`, and its inputs begin at zero."""

    def __init__(self, name: str, link: LinkConfig | None = None, seed: int = 0, **parameters: int) -> None:
        path, self._ports = build(name, link or design().link, parameters)
        self._library = library = ctypes.CDLL(str(path))
        library.power_up.restype = library.port.restype = ctypes.c_void_p
        self._instance = ctypes.c_void_p(library.power_up(seed + 1))  # to Verilator, 0 means any
        weakref.finalize(self, library.power_down, self._instance, bytes(coverage.new_file()))
        self._clocks = [name for name in self._ports if name.endswith("clk")]
        self._memories: dict[str, tuple[str, np.ndarray, np.ndarray]] = {}
        self.set(**{name: 0 for name, port in self._ports.items() if port.is_input})

    def set(self, **inputs: object) -> None:
        """Give inputs their values, with no clock. An array is one row, as `play` takes them."""
        for name, value in inputs.items():
            row = self._rows(name, np.asarray(value)[None])
            ctypes.memmove(self._address(name), row.ctypes.data, row.size)

    def attach(self, address: str, data: str, words: np.ndarray, latency: int) -> None:
        """From now on, the input `data` is the word at the output `address` of `latency` clocks before."""
        self._memories[data] = address, self._rows(data, words), np.zeros(latency, np.uintp)

    def reset(self, clocks: int = 1) -> None:
        self.play(clocks, reset=1)
        self.set(reset=0)

    def play(self, clocks: int | None = None, **inputs: object) -> Trace:
        """Each input is a number, or an array with a row for each clock. It keeps its last value afterwards.

        A row of several values fills the port in equal parts, the lowest first. Rows after the end of a short
        array are zero. A clock ticks in every row, or in those where its array is 1.
        """
        arrays = {name: np.asarray(value) for name, value in inputs.items() if np.ndim(value)}
        self.set(**{name: value for name, value in inputs.items() if name not in arrays})
        clocks = clocks or max(map(len, arrays.values()))
        rows = {name: self._rows(name, array, clocks) for name, array in arrays.items()}
        ticks = {name: rows.pop(name, np.ones((clocks, 1), np.uint8)) for name in self._clocks}
        widths = {name: port.width for name, port in self._ports.items() if not port.is_input}
        outputs = {name: np.zeros((clocks, -(-width // 8)), np.uint8) for name, width in widths.items()}
        memories = [
            _Memory(
                self._column(address, outputs[address]),
                self._column(data, words),
                len(words),
                len(due),
                due.ctypes.data,
            )
            for data, (address, words, due) in self._memories.items()
        ]
        lists = [
            _ended(_Column, itertools.starmap(self._column, each.items())) for each in (ticks, rows, outputs)
        ]
        self._library.play(self._instance, ctypes.c_size_t(clocks), *lists, _ended(_Memory, memories))
        return Trace(outputs, widths)

    def _rows(self, name: str, values: np.ndarray, count: int | None = None) -> np.ndarray:
        if not self._ports[name].is_input:
            raise ValueError(f"{name} is an output")
        rows = np.packbits(to_bits(values, self._ports[name].width), axis=1, bitorder="little")
        return np.ascontiguousarray(np.pad(rows, ((0, (count or len(rows)) - len(rows)), (0, 0))))

    def _address(self, name: str) -> int:
        return self._library.port(self._instance, self._ports[name].index)

    def _column(self, name: str, rows: np.ndarray) -> _Column:
        return _Column(self._address(name), rows.shape[1], rows.ctypes.data)


def _ended(kind, items):
    """A C array of them, and then one that is all zeros."""
    listed = list(items)
    return (kind * (len(listed) + 1))(*listed)
