"""What `dmf design` gains, and how near it comes to a brute-force search and to the true channel's design."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft, signal

import dmf
from benchmarks.tables import Row
from dmf.design.channel import DRIVES, Channel, simulated_channel
from dmf.design.plans import DISTORTED_SHAPES, Goal, gross_rate_bps
from dmf.design.search import design_link
from dmf.design.sounding import measured_channel
from dmf.design.trials import Tester
from dmf.dsp.arrays import FloatArray
from dmf.dsp.resample import resample
from dmf.files.samples import Capture
from dmf.link.config import QAM_ORDERS
from dmf.link.optics import NOMINAL_DRIVE, Optics
from dmf.link.probe import PERIODS, USABLE_BAND, probe

LINK = dmf.LinkConfig()
RATE_HZ = LINK.sample_rate_hz
_IMPULSE = signal.unit_impulse(2400)
_SCOPE_RATE_HZ, _SCOPE_PPM = 2.5e9, 30
_BRUTE_STEP = 1.02


def _coupled(taps: FloatArray) -> FloatArray:
    return signal.lfilter(*signal.butter(1, 500e3, "high", fs=RATE_HZ), np.convolve(taps, _IMPULSE))


def _pole(corner_hz: float) -> FloatArray:
    return signal.lfilter(*signal.butter(1, corner_hz, fs=RATE_HZ), _IMPULSE[:400])


LINEAR = {
    "Cutoff 0.5": dmf.band_limit(LINK, 0.5),
    "Cutoff 0.7": dmf.band_limit(LINK, 0.7),
    "Cutoff 0.9": dmf.band_limit(LINK, 0.9),
    "One pole at 20 MHz": _pole(20e6),
    "Cutoff 0.9, with an echo of 0.5 after 40 ns": np.convolve(
        dmf.band_limit(LINK, 0.9), np.r_[1, np.zeros(48), 0.5]
    ),
    "Band-pass, 150 to 230 MHz": signal.sosfilt(
        signal.butter(3, [150e6, 230e6], "band", fs=RATE_HZ, output="sos"), _IMPULSE[:400]
    ),
}
# A source, the cutoff of the detector's band limit, and Es/N0.
SOURCES = {
    "LED, cutoff 0.9, 30 dB": (Optics(source="led"), 0.9, 30),
    "LED, 20 dB": (Optics(source="led"), None, 20),
    "Saturating LED, cutoff 0.7, 25 dB": (Optics(source="led", saturation=1), 0.7, 25),
    "Laser, 20 dB": (Optics(source="laser"), None, 20),
}


def _mbps(channel: Channel, goal: Goal | None = None) -> float:
    try:
        return design_link(channel, goal).gross_rate_bps / 1e6
    except dmf.DmfError:
        return 0


def _from_probe(channel: Channel, gain: float, rng: np.random.Generator) -> Channel:
    """Through an oscilloscope with its own clock."""
    samples = channel.capture(probe(), gain, PERIODS + 1, 0, rng)
    step = RATE_HZ / _SCOPE_RATE_HZ * (1 + 1e-6 * _SCOPE_PPM)
    return measured_channel(Capture(resample(samples, step, USABLE_BAND), _SCOPE_RATE_HZ), probe(), RATE_HZ)


def _papers_mbps(channel: Channel) -> float:
    tester = Tester(channel, Goal(), 0)
    links = (LINK.with_qam(qam) for qam in QAM_ORDERS[::-1])
    return next((gross_rate_bps(link) / 1e6 for link in links if tester.attempt(link, 1).passes), 0)


def linear(rng: np.random.Generator) -> Iterator[Row]:
    """Gross Mb/s, at the power and noise density that give the paper's link 25 dB."""
    for name, taps in LINEAR.items():
        channel, began = simulated_channel(LINK, _coupled(taps)), time.process_time()
        design = design_link(channel)
        seconds = time.process_time() - began
        yield {
            "Channel": name,
            "The paper's link": round(_papers_mbps(channel)),
            "Designed": round(design.gross_rate_bps / 1e6),
            "From the probe": round(_mbps(_from_probe(channel, 1, rng))),
            "Four bands": round(_mbps(channel, Goal(bands=4))),
            "For the core": round(_mbps(channel, Goal(hardware=True))),
            "Capacity": round(design.capacity_bps / 1e6),
            "Seconds": round(seconds),
        }


def distorting(rng: np.random.Generator) -> Iterator[Row]:
    """The probe plays at the drive that the design chose."""
    for name, (optics, cutoff, esn0_db) in SOURCES.items():
        taps = _coupled(dmf.band_limit(LINK, cutoff) if cutoff else np.ones(1))
        channel, began = simulated_channel(LINK, taps, esn0_db, optics), time.process_time()
        design = design_link(channel)
        seconds = time.process_time() - began
        modelled = design_link(_from_probe(channel, design.gain, rng))
        truly = Tester(channel, Goal(margin_db=0), 0).attempt(modelled.link, modelled.gain * design.gain)
        yield {
            "Link": name,
            "The paper's link": round(_papers_mbps(channel)),
            "Designed": round(design.gross_rate_bps / 1e6),
            "Its order and drive": f"{design.link.qam}-QAM, {design.gain * NOMINAL_DRIVE:g}",
            "Brute force": _brute_force(channel, design.gross_rate_bps / 1.1),
            "From the probe": round(modelled.gross_rate_bps / 1e6),
            "Its true BER": f"{truly.ber:.1e}",
            "Seconds": round(seconds),
        }


def _brute_force(channel: Channel, rate_bps: float) -> str:
    """Every order, at drives 2 dB apart. Each tries to beat the best so far, and climbs while it can."""
    tester, best, shape = Tester(channel, Goal(), 0), "None", DISTORTED_SHAPES[0]
    roll_off, span, preamble = shape
    for qam in QAM_ORDERS[::-1]:
        for drive in DRIVES[::-2][:11]:
            while (symbol_rate_hz := rate_bps / np.log2(qam)) * (1 + roll_off) < USABLE_BAND * RATE_HZ:
                symbol_rate_hz = RATE_HZ * 1250 / fft.prev_fast_len(int(RATE_HZ * 1250 / symbol_rate_hz))
                link = replace(
                    LINK,
                    symbol_rate_hz=symbol_rate_hz,
                    carrier_hz=(1 + roll_off) * symbol_rate_hz / 2 + 1,
                    roll_off=roll_off,
                    span_symbols=span,
                    preamble_symbols=preamble,
                    qam=qam,
                )
                if not tester.attempt(link, drive / NOMINAL_DRIVE).passes:
                    break
                best = f"{gross_rate_bps(link) / 1e6:.0f} ({qam}-QAM, {drive:g})"
                rate_bps = _BRUTE_STEP * gross_rate_bps(link)
    return best
