"""The core's registers and symbol stream, with the golden model behind them."""

import threading
from collections import defaultdict
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import QAM_ORDERS, Settings
from dmf.golden.formats import BLOCK_SYMBOLS, FEEDBACK_TAPS, TAP
from dmf.golden.network import required
from dmf.golden.period_counter import PeriodCounter
from dmf.golden.prbs_checker import PrbsChecker
from dmf.link.config import LinkConfig
from dmf.link.frame import frame_symbols
from dmf.link.pulse import modulate
from dmf.network.canceller import Canceller
from dmf.network.model import Model
from dmf_host import daq3
from dmf_host.canceller_words import from_words, to_words
from dmf_host.register_field import WORD_BITS, build_values
from dmf_host.register_map import FIELDS
from dmf_host.virtual.converters import Adc
from dmf_host.virtual.device import Buffer, Device

STEP_SYMBOLS = BLOCK_SYMBOLS  # so a step makes one prediction at most
_SHOWN = (
    *("locked", "tap_source", "flipped", "solutions", "solver_error", "error_power", "clock_rate"),
    *("canceller_loaded", "canceller_active", "error_before", "error_after"),
)
_WORD_MASK = (1 << WORD_BITS) - 1


def _words() -> dict[int, list[tuple[str, int, int]]]:
    """For each address: the fields in it, with which value of the field and which word of that value."""
    table = defaultdict(list)
    for name, field in FIELDS.items():
        for index in range(field.count):
            for place, address in enumerate(field.addresses(index)):
                table[address].append((name, index, place))
    return dict(table)


_WORDS = _words()


class VirtualCore(Device):
    """Hears ADC channel 1. The golden model is slower than the converters, so the core keeps its own time.

    It runs STEP_SYMBOLS further whenever its status is read, and as far as it must to fill a buffer.
    It reads as busy until the golden model is compiled.

    A `canceller` is loaded after each restart at its QAM order, as a script on a real board might do.
    """

    def __init__(
        self, element: Element, adc: Adc, link: LinkConfig, model: Model, canceller: Canceller | None = None
    ) -> None:
        super().__init__(element)
        self._adc, self._link, self._model, self._canceller = adc, link, model, canceller
        self._values = {name: [field.reset or 0] * field.count for name, field in FIELDS.items()}
        self._set(
            **build_values(replace(model, link=link)) | {"model_hash": build_values(model)["model_hash"]}
        )
        self._set(clock_running=1, qam=QAM_ORDERS.index(link.qam))
        self._sample = 0.0
        self._unbroken = self._dropped = self._capture_period = 0
        self._restart()
        self._compiled = threading.Event()
        threading.Thread(target=self._compile).start()

    def read_register(self, address: int) -> int:
        if address == FIELDS["locked"].address:
            self._set(busy=not self._compiled.is_set())
            if not self._values["busy"][0]:
                self._step()
        return sum(
            FIELDS[name].placed(self._values[name][index]) >> WORD_BITS * place & _WORD_MASK
            for name, index, place in _WORDS.get(address, ())
            if FIELDS[name].access != "w"
        )

    def write_register(self, address: int, value: int) -> None:
        pulses = []
        for name, index, _ in _WORDS.get(address, ()):
            field = FIELDS[name]
            written = field.read(lambda _: value)
            if field.access in ("rw", "w"):
                self._values[name][index] = written
            elif field.access == "w1c":
                self._values[name][index] &= ~written
            elif field.access == "pulse" and written:
                pulses.append(name)
        if "latch" in pulses:
            self._latch()
        if "clear" in pulses:
            self._checker.clear()
            self._periods.clear()
        if "restart" in pulses or address == FIELDS["mode"].address:
            self._restart()
        if "load_canceller" in pulses:
            self._load(from_words(self._values["canceller"]))

    def open(self, buffer: Buffer) -> None:
        super().open(buffer)
        self._unbroken = self._dropped = 0

    def refill(self, buffer: Buffer) -> IntArray:
        """A word for each symbol period, which is zero without lock."""
        pieces: list[IntArray] = []
        lost = self._adc.overflow_loss()
        self._compiled.wait()
        if not self._unbroken:
            self._capture_period = self._periods.period
        while sum(len(piece) for piece in pieces) < buffer.samples + lost:
            pieces.append(self._step())
        symbols = np.concatenate(pieces)
        gap = buffer.samples // 2 if lost else buffer.samples
        self._unbroken += 0 if self._dropped else gap
        self._dropped += len(symbols) - buffer.samples
        self._set(overflow=self._values["overflow"][0] | bool(self._dropped))
        return np.delete(symbols, slice(gap, gap + lost), axis=0)[: buffer.samples, buffer.channels]

    def _compile(self) -> None:
        """Have Numba compile the golden model, which on a first run takes longer than a client's timeout."""
        try:
            codes = daq3.dac_codes(modulate(self._link, frame_symbols(self._link))) // 8
            Core(self._link, self._model, Settings.for_link(self._link)).push(
                np.resize(codes, 3 * STEP_SYMBOLS * self._link.samples_per_symbol)
            )
        finally:
            self._compiled.set()

    def _set(self, **values: int) -> None:
        self._values |= {name: [int(value)] for name, value in values.items()}

    def _restart(self) -> None:
        (mode,), (code,), (own,) = (self._values[name] for name in ("mode", "qam", "own_preamble"))
        preamble_word = sum(word << WORD_BITS * place for place, word in enumerate(self._values["preamble"]))
        kept = np.reshape(self._values["override"], (-1, 2))[: self._link.tap_count + FEEDBACK_TAPS]
        settings = Settings.from_registers(mode, code, preamble_word, TAP.wrap(kept))
        link = self._link.with_qam(settings.qam)
        if not own:
            settings = Settings.for_link(link, settings.mode, settings.override)
        self._core, self._checker = Core(link, self._model, settings), PrbsChecker(link)
        self._periods, self._predictions = PeriodCounter(), 0
        self._values["canceller_in_use"] = [0] * FIELDS["canceller_in_use"].count
        if self._canceller and not self._canceller.differences(link):
            self._load(self._canceller.weights)
        self._set(**{name: getattr(self._core, name) for name in _SHOWN})

    def _load(self, weights: IntArray) -> None:
        self._core.canceller.load(weights)
        self._values["canceller_in_use"] = to_words(weights)
        self._set(canceller_loaded=True)

    def _step(self) -> IntArray:
        """Run on, and give the symbols that came out, of shape (symbols, 2)."""
        samples = STEP_SYMBOLS * self._link.samples_per_symbol
        features, losses = self._core.features, self._core.lock_losses
        out = self._core.push(self._adc.stream(self._sample, samples))
        self._sample += samples
        self._predictions += self._core.features is not features
        self._checker.check(out["label"], out["position"], out["locked"])
        self._periods.count(out)
        self._set(lock_lost=self._values["lock_lost"][0] or self._core.lock_losses > losses)
        self._set(**{name: getattr(self._core, name) for name in _SHOWN})
        return np.stack([out["i"], out["q"]], axis=1)

    def _latch(self) -> None:
        self._set(
            bits=self._checker.bits,
            bit_errors=self._checker.errors,
            dropped_symbols=self._dropped,
            unbroken_symbols=self._unbroken,
            predictions=self._predictions,
            lost_symbols=self._periods.lost,
            frame_period=self._periods.frame_period,
            capture_period=self._capture_period,
        )
        prediction = required(self._model.integer, self._link).candidate(self._core.features)
        for name, codes in (
            ("features", self._core.features),
            ("taps", self._core.taps),
            ("prediction", prediction),
        ):
            self._values[name][: codes.size] = codes.ravel().tolist()
