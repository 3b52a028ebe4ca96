"""A lab bench that shares no code with the product: a transmitter, a channel and a least-squares oracle.

Waveforms are sums of pulses evaluated in continuous time, so any ratio of rates is exact.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

DAQ3_HZ = 3.7e9 / 3


def square_qam(order, count, rng):
    side = round(order**0.5)
    i, q = 2 * rng.integers(side, size=(2, count)) - side + 1
    return (i + 1j * q) / np.sqrt(2 * (order - 1) / 3)


def evm(soft, sent):
    """Percent, after the preamble and with the best complex gain."""
    soft, sent = soft[64 : len(sent)].astype(complex), sent[64:]
    miss = np.vdot(soft, sent) / np.vdot(soft, soft) * soft - sent
    return 100 * np.sqrt(np.mean(np.abs(miss) ** 2))


@dataclass(frozen=True)
class Band:
    rate_hz: float = DAQ3_HZ
    baud: float = DAQ3_HZ / 24
    carrier_hz: float = 50e6
    roll_off: float = 0.25
    span: int = 8
    flipped: bool = False
    running: bool = False

    def send(self, symbols, ppm=0.0, delay=0.3):
        """A burst of unit power whose first pulse starts `delay` samples in."""
        per_symbol = self.rate_hz / self.baud / (1 + ppm * 1e-6)
        time = (np.arange(int((len(symbols) + self.span) * per_symbol)) - delay) / per_symbol
        fine = (np.arange(self.span * 4096) + 0.5) / 4096 - self.span / 2
        beta = self.roll_off
        shape = np.sin(np.pi * fine * (1 - beta)) + 4 * beta * fine * np.cos(np.pi * fine * (1 + beta))
        shape /= np.pi * fine * (1 - (4 * beta * fine) ** 2)
        cycles = self.carrier_hz / self.baud
        pulse = np.sqrt(2) * shape * np.exp(2j * np.pi * cycles * fine)
        symbols = symbols.conj() if self.flipped else symbols
        if self.running:
            symbols = symbols * np.exp(2j * np.pi * cycles * np.arange(len(symbols)))
        padded = np.pad(symbols, (self.span, self.span + 1))
        newest = np.floor(time).astype(int)
        phase = ((time - newest) * 4096).astype(int)
        return sum(
            (padded[newest - age + self.span] * pulse[phase + 4096 * age]).real for age in range(self.span)
        )

    def noisy(self, waveform, esn0_db, rng):
        return waveform + rng.normal(
            0, np.sqrt(self.rate_hz / self.baud / 2 / 10 ** (esn0_db / 10)), len(waveform)
        )

    def limited(self, waveform, cutoff):
        return signal.oaconvolve(
            waveform, signal.firwin(101, cutoff * 2 * self.carrier_hz, fs=self.rate_hz), "same"
        )

    def oracle_evm(self, capture, sent, lead):
        """The best filter with six true symbols fed back. `sent` starts `lead` symbols in."""
        per_symbol = int(np.ceil(self.rate_hz / self.baud - 1e-9))
        step = self.rate_hz / self.baud / per_symbol
        if step != 1:
            dense = signal.resample_poly(capture, 32, 1, window=("kaiser", 10))
            capture = np.interp(np.arange(0, len(dense), 32 * step), np.arange(len(dense)), dense)
        sent = sent.conj() if self.flipped else sent
        if self.running:
            sent = sent * np.exp(2j * np.pi * self.carrier_hz / self.baud * np.arange(len(sent)))
        rows = sliding_window_view(capture[lead * per_symbol :], self.span * per_symbol)[::per_symbol]
        past = np.stack([np.pad(sent, (lag, 0))[: len(sent)] for lag in range(1, 7)], axis=1)
        inputs = np.hstack([rows[: len(sent)], past.real, past.imag])
        gram = inputs.T @ inputs + 1e-3 * np.eye(inputs.shape[1])
        return evm(inputs @ np.linalg.solve(gram, inputs.T @ sent), sent)


PAPER = Band()


def paper_capture(seed, qam=4, cutoff=0.6, esn0_db=25, count=4000, ppm=0.0, band=PAPER):
    """A capture in which the returned symbols start 100 symbols in."""
    rng = np.random.default_rng(seed)
    symbols = square_qam(qam, count + 120, rng)
    return band.noisy(band.limited(band.send(symbols, ppm), cutoff), esn0_db, rng), symbols[100:-20]
