"""The paper's receiver in integers: the golden feature engine, network and FIR, one after another."""

import numpy as np

from dmf.dsp.arrays import ComplexArray, RealArray
from dmf.golden.features import features_of
from dmf.golden.fir import filter_symbols
from dmf.golden.formats import CONVERTER_RMS, TAP, Scaling
from dmf.golden.geometry import check_link
from dmf.golden.network import required
from dmf.link.config import LinkConfig
from dmf.network.model import Model


def predict_taps(model: Model, block: RealArray) -> ComplexArray:
    """The deformed pair for raw samples of any level and DC offset. Each tap is a `TAP` code's value."""
    taps, _ = required(model.integer, model.link).predict(features_of(model.link, block))
    return np.array([1, 1j]) @ TAP.to_float(taps)


def run_filter(link: LinkConfig, taps: ComplexArray, samples: RealArray, rms: float) -> ComplexArray:
    """The FIR's output for each window that fits, a symbol apart from `samples[0]`, over `rms`.

    `samples` have zero mean. They become the converter's codes, at the level where `rms` leaves it headroom.
    """
    check_link(link)
    codes = Scaling(0.0, rms).codes(samples)
    starts = np.arange(0, len(codes) - len(taps) + 1, link.samples_per_symbol)
    symbols = filter_symbols(codes, starts, TAP.quantise([taps.real, taps.imag]).astype(np.int32))
    return (symbols / CONVERTER_RMS).view(complex).ravel()
