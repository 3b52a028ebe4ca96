"""The core with its canceller and without. It learns from random payloads, and is scored on our frame."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import dmf
from benchmarks.tables import Row
from dmf.dsp.arrays import RealArray
from dmf.learn.canceller import train_canceller
from dmf.learn.core_runs import PAYLOADS, record
from dmf.link.optics import IDEAL, Optics
from dmf.measure.quality import bit_errors, evm_percent
from dmf.network.canceller import Canceller

_SETTLING, _SCORED = 200_000, 200_000
_LEAD = 300


class Case(NamedTuple):
    optics: Optics
    qam: int
    esn0_db: float
    cutoff: float | None = None
    clock_ppm: float = 0
    link: dmf.LinkConfig = dmf.LinkConfig()


def _led(drive: float, saturation: float = IDEAL.saturation) -> Optics:
    return Optics(source="led", drive=drive, saturation=saturation)


_RATE_HZ = dmf.LinkConfig().sample_rate_hz
_SHORT = dmf.LinkConfig(symbol_rate_hz=_RATE_HZ / 16, carrier_hz=60e6)
_LONG = dmf.LinkConfig(symbol_rate_hz=_RATE_HZ / 48, carrier_hz=20e6)
CASES = {
    "LED, drive 0.6": Case(_led(0.6), 64, 36),
    "The same, with a clock offset of 50 ppm": Case(_led(0.6), 64, 36, clock_ppm=50),
    "The same, at 16 samples per symbol": Case(_led(0.6), 64, 36, link=_SHORT),
    "The same, at 48 samples per symbol": Case(_led(0.6), 64, 36, link=_LONG),
    "LED, drive 0.6, in more noise": Case(_led(0.6), 64, 28),
    "LED, drive 0.75": Case(_led(0.75), 64, 36),
    "LED, drive 1": Case(_led(1), 64, 36),
    "Saturating LED, drive 1.2": Case(_led(1.2, 1), 16, 28),
    "Saturating LED, drive 3": Case(_led(3, 1), 4, 22),
    "Laser, drive 0.55": Case(Optics(source="laser", drive=0.55), 64, 36),
    "DAC clipped at 1.6, cutoff 0.7": Case(Optics(clip=1.6), 64, 36, 0.7),
    "DAC clipped at 1.3": Case(Optics(clip=1.3), 64, 36),
    "No distortion, cutoff 0.6": Case(IDEAL, 16, 20, 0.6),
}


def canceller(rng: np.random.Generator) -> Iterator[Row]:
    for name, case in CASES.items():
        link = case.link.with_qam(case.qam)
        channel = dmf.band_limit(link, case.cutoff) if case.cutoff else np.ones(1)
        simulator = dmf.Simulator(link, channel, case.esn0_db, case.clock_ppm, seed=rng, optics=case.optics)
        trained, gain = train_canceller(link, [record(link, simulator, rng) for _ in range(PAYLOADS)])
        step, loop = link.samples_per_symbol, dmf.modulate(link, dmf.frame_symbols(link))
        capture = simulator.send(loop, (_SETTLING + _SCORED) * step, -_LEAD * step)
        (evm_before, ber_before), (evm_after, ber_after) = (
            _scored(link, capture, c) for c in (None, trained)
        )
        yield {
            "Link": name,
            "QAM": case.qam,
            "Es/N0, dB": case.esn0_db,
            "EVM without, %": evm_before,
            "EVM with, %": evm_after,
            "BER without": ber_before,
            "BER with": ber_after,
            "Integer EVM / float": gain.evm_after / gain.float_evm,
        }


def _scored(link: dmf.LinkConfig, capture: RealArray, weights: Canceller | None) -> tuple[str, str]:
    try:
        result = dmf.Receiver(link, fixed=True, canceller=weights).receive(capture)
    except dmf.NoFrameError:
        return "No lock", "No lock"
    symbols, sent = result.symbols[-_SCORED:], result.sent()[-_SCORED:]
    if not symbols.all():
        return (f"{np.mean(symbols == 0):.0%} lost",) * 2
    errors = bit_errors(link, symbols, sent)
    return (
        f"{evm_percent(symbols, sent):.1f}",
        f"{errors / len(sent) / link.bits_per_symbol:.1e}" if errors else "0",
    )
