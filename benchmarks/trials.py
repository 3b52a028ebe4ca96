"""Simulated frames of random symbols, which the benchmarks share."""

from dataclasses import dataclass

import numpy as np

import dmf
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.known import Known
from dmf.link.qam import random_symbols
from dmf.measure.quality import evm_percent
from dmf.receive.engine import Engine
from dmf.receive.stream import Stream

_LEAD_SYMBOLS = 100


@dataclass(frozen=True)
class Trial:
    link: dmf.LinkConfig
    capture: FloatArray
    sent: ComplexArray

    def evm_percent(self, symbols: ComplexArray) -> float:
        """Over the whole payload, where a symbol that is lost or missing counts as zero."""
        train = self.link.preamble_symbols
        symbols = np.pad(symbols, (0, max(0, len(self.sent) - len(symbols))))
        return evm_percent(symbols[train : len(self.sent)], self.sent[train:])

    def received_evm_percent(self, receiver: dmf.Receiver) -> float:
        return self._streamed_evm_percent(receiver.stream(self.sent[: self.link.preamble_symbols]))

    def engine_evm_percent(self, engine: Engine) -> float:
        """For a receiver with settings that `dmf.Receiver` does not offer."""
        known = Known(self.sent[: self.link.preamble_symbols], self.link.preamble_symbols)
        return self._streamed_evm_percent(Stream(self.link, "", engine, known, self.link.sample_rate_hz, ""))

    def _streamed_evm_percent(self, stream: Stream) -> float:
        """From the preamble alone. A refusal counts as 100%."""
        try:
            return self.evm_percent(np.concatenate([stream.push(self.capture), stream.finish()]))
        except dmf.NoFrameError:
            return 100.0


def make_trial(link: dmf.LinkConfig, channel: FloatArray, esn0_db: float, rng: np.random.Generator) -> Trial:
    symbols = random_symbols(link, link.frame_symbols + 240, rng)
    waveform, step = dmf.modulate(link, symbols), link.samples_per_symbol
    capture = dmf.Simulator(link, channel, esn0_db, seed=rng).send(
        waveform, len(waveform), rng.uniform(0, step)
    )
    return Trial(link, capture, symbols[_LEAD_SYMBOLS:][: link.frame_symbols])
