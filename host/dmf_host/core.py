"""The client for the receiver in the board's logic: its registers and its symbol stream."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.files.cancellers import canceller_for
from dmf.golden.core.canceller import padded
from dmf.golden.core.settings import QAM_ORDERS, Mode, Source, evm_percent, symbol_scale
from dmf.golden.formats import FEATURE_COUNT, FEEDBACK_TAPS
from dmf.golden.geometry import broken_constraints
from dmf.link.config import LinkConfig
from dmf.network.canceller import Canceller
from dmf.network.model import Model
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.canceller_words import from_words, to_words
from dmf_host.errors import BoardError
from dmf_host.libiio import cancelled_on_error, load_iio
from dmf_host.register_field import build_values
from dmf_host.register_map import FIELDS

FLAGS = [name for name, field in FIELDS.items() if field.access == "w1c"]
MAP_VERSION = FIELDS["map_version"].reset or 0
BUILD = "run `make bitstream sdcard`"
_BUSY_POLLS = 100  # a command takes microseconds, and a poll half a millisecond
_VIRTUAL_BUSY_POLLS = 30_000  # on its first run, a virtual core is busy while Numba compiles it
_STREAM_ATTEMPTS = 3
POLL_S = 0.01


@dataclass(frozen=True)
class Snapshot:
    """The counts run from the last restart or `clear`. `flags` names those that have risen since."""

    locked: bool
    evm_percent: float  # against decisions, over the last 256 symbols
    bits: int
    bit_errors: int
    lost_symbols: int
    flags: frozenset[str]


class CoreClient:
    """Every operation may be repeated without harm, as `Board.call` does after a lost connection."""

    def __init__(self, board: Board) -> None:
        self.board = board
        if (found := self.read("identity")) != (needed := FIELDS["identity"].reset):
            raise BoardError(
                f"the core's identity register reads {found:#x}, not {needed:#x}: the "
                f"bitstream does not match this dmf, or the device tree. Rebuild it: {BUILD}."
            )
        if (found := self.read("map_version")) != MAP_VERSION:
            age, remedy = ("older", "") if found < MAP_VERSION else ("newer", "Upgrade dmf. Or else: ")
            raise BoardError(
                f"the bitstream is {age} than this dmf: its core has version {found} of the register map, "
                f"and dmf needs version {MAP_VERSION}. {remedy}{BUILD.capitalize()}, and boot the board from "
                "the new files. Until then, `dmf loopback --no-core` tests the host alone."
            )

    @classmethod
    def find(cls, board: Board) -> Self | None:
        """None on ADI's own bitstream."""
        return cls(board) if board.call(lambda device: _core(device) is not None) else None

    def read(self, name: str, index: int = 0) -> int:
        return self.board.call(lambda device: FIELDS[name].read(_core(device).reg_read, index))

    def write(self, **values: int) -> None:
        """Write one register, whose other fields become 0, and wait until the core has acted on it."""
        (address,) = {FIELDS[name].address for name in values}
        word = sum(FIELDS[name].placed(value) for name, value in values.items())
        self.board.call(lambda device: _core(device).reg_write(address, word))
        for _ in range(_VIRTUAL_BUSY_POLLS if self.board.is_virtual else _BUSY_POLLS):
            if not self.read("busy"):
                return
            time.sleep(POLL_S)
        cause = "stays in reset" if self.read("clock_running") else "has no clock from the ADC"
        raise BoardError(f"the core {cause}. {daq3.JESD_ADVICE}")

    def link_differences(self) -> list[str]:
        """How the link that the core was built for differs from the host's: empty if it does not."""
        if reasons := broken_constraints(self.board.link):
            return reasons
        per_symbol, symbol_rate_hz = self.read("samples_per_symbol"), self.read("symbol_rate_hz")
        built = LinkConfig(
            sample_rate_hz=per_symbol * symbol_rate_hz,
            symbol_rate_hz=symbol_rate_hz,
            carrier_hz=self.read("carrier_hz"),
            roll_off=self.read("roll_off_ppm") / 1e6,
            span_symbols=self.read("tap_count") // per_symbol,
        )
        link = self.board.link
        frame = {name: self.read(name) for name in ("frame_symbols", "preamble_symbols")}
        return built.pulse_differences(link) + [
            f"{name} is {value}, not {getattr(link, name)}"
            for name, value in frame.items()
            if value != getattr(link, name)
        ]

    def model_among(self, models: Sequence[Model]) -> Model | None:
        """The one whose hash the core shows."""
        shown = self.read("model_hash")
        return next((model for model in models if build_values(model)["model_hash"] == shown), None)

    def model_advice(self, model: Model) -> str:
        return (
            f"the core was built from the model {self.read('model_hash'):08x}, and the host has "
            f"{model.digest[:8]}. Give the core's with --model. Or rebuild it: {BUILD}."
        )

    def restart(self) -> None:
        """Start afresh on the product's own frame, at the link's QAM order. That empties the canceller."""
        self.write(mode=Mode.ADAPTIVE, qam=QAM_ORDERS.index(self.board.link.qam), own_preamble=0)

    def load_canceller(self, canceller: Canceller | str | os.PathLike[str]) -> None:
        """Put new weights into use while the core runs, and check them by reading them back."""
        weights, field = padded(canceller_for(self.board.link, canceller).weights), FIELDS["canceller"]

        def write_all(device: Any) -> None:
            core = _core(device)
            for index, word in enumerate(to_words(weights)):
                core.reg_write(field.addresses(index)[0], field.placed(word))

        self.board.call(write_all)
        self.write(load_canceller=1)
        if (found := self.canceller_weights()) is None or not np.array_equal(found, weights):
            raise BoardError(
                "the core's canceller does not hold the weights that were written. "
                "Stop other programs that use the board, and check timing closure in Vivado's report."
            )

    def canceller_weights(self) -> IntArray | None:
        """Those in use, of shape (10, 32, 2). None if the canceller is empty."""
        if not self.read("canceller_loaded"):
            return None
        return from_words([self.read("canceller_in_use", n) for n in range(FIELDS["canceller_in_use"].count)])

    def canceller_evms(self) -> tuple[float, float]:
        """In percent, against decisions: before the canceller, and after it even if it is bypassed."""
        qam = self.board.link.qam
        return evm_percent(self.read("error_before"), qam), evm_percent(self.read("error_after"), qam)

    def clear(self) -> None:
        self.write(**dict.fromkeys(FLAGS, 1))
        self.write(clear=1)

    def snapshot(self) -> Snapshot:
        self.write(latch=1)
        return Snapshot(
            bool(self.read("locked")),
            evm_percent(self.read("error_power"), self.board.link.qam),
            self.read("bits"),
            self.read("bit_errors"),
            self.read("lost_symbols"),
            frozenset(name for name in FLAGS if self.read(name)),
        )

    def solver_summary(self) -> str | None:
        """What the solver has done since the restart, in words. None if no solution has gone into use."""
        if not (count := self.read("solutions")):
            return None
        start = "the network's prediction" if self.read("tap_source") == Source.PREDICTED else "the CMF"
        evm = evm_percent(self.read("solver_error"), QAM_ORDERS[min(self.read("qam"), len(QAM_ORDERS) - 1)])
        which = (
            "1 solution since the restart,"
            if count == 1
            else f"{count:,} solutions since the restart, the last"
        )
        return f"{which} from {start}, with an EVM of {evm:.2f}%" + "; Q is flipped" * self.read("flipped")

    def prediction(self) -> tuple[IntArray, IntArray] | None:
        """The newest features (16,), and the network's taps and feedback for them (taps + 6, 2), as codes."""
        self.write(latch=1)
        if not self.read("predictions"):
            return None
        words = 2 * (self.board.link.tap_count + FEEDBACK_TAPS)
        features = np.array([self.read("features", index) for index in range(FEATURE_COUNT)])
        return features, np.reshape([self.read("prediction", index) for index in range(words)], (-1, 2))

    def symbols(self, count: int) -> ComplexArray:
        """The slicer's input for `count` symbols in a row, from anywhere in a frame. Needs lock."""
        for _ in range(_STREAM_ATTEMPTS):
            codes = self.board.call(lambda device: _record(_core(device), count))
            if codes is None:
                raise BoardError(f"the core sends no symbols, so it has no samples. {daq3.JESD_ADVICE}")
            if lost := np.count_nonzero(~codes.any(axis=1)):
                raise BoardError(
                    f"the core had no lock for {lost:,} of {count:,} symbols. Check the light and the cables."
                )
            self.write(latch=1)
            if self.read("unbroken_symbols") >= count:
                return codes @ np.array([1, 1j]) / symbol_scale(self.board.link.qam)
        raise BoardError(
            f"in {_STREAM_ATTEMPTS} tries, the core's DMA overflowed and lost symbols. "
            "Stop other programs that use the board."
        )


def _core(device: Any) -> Any:
    return device.ctx.find_device(daq3.CORE_DEVICE)


def _record(core: Any, count: int) -> IntArray | None:
    """None if the board itself reports that nothing came."""
    for channel in core.channels:
        channel.enabled = True
    buffer = load_iio().Buffer(core, count + -count % daq3.ALIGN_SAMPLES)
    try:
        with cancelled_on_error(buffer):
            buffer.refill()
    except TimeoutError:
        return None
    return np.frombuffer(buffer.read(), "<i2").reshape(-1, 2)[:count]
