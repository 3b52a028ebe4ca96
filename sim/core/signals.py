"""Converter codes for the core's benches."""

import numpy as np

from dmf.golden.formats import CONVERTER_PEAK, convert
from dmf.link.channels import band_limit
from dmf.link.frame import frame_symbols
from dmf.link.pulse import modulate
from dmf.link.simulator import Simulator


def signal(
    link, symbols, lead=200, cutoff=0.9, esn0_db=30, ppm=0.0, rms=1000, dc=0, echo=0.0, seed=0, flipped=False
):
    """The link's own frames for that many symbols. The first preamble comes after `lead` of them."""
    step = link.samples_per_symbol
    channel = np.convolve(band_limit(link, cutoff), np.r_[1, np.zeros(step + 6), echo])
    loop = modulate(link, frame_symbols(link).conj() if flipped else frame_symbols(link))
    wave = Simulator(link, channel, esn0_db, ppm, seed=seed).send(loop, symbols * step, -lead * step - 0.4)
    return convert(wave * (rms / wave.std()) + dc)


def burst(link, symbols, cutoff=0.9):
    """The first of the frame's symbols, with silence around them and no noise."""
    sent = np.pad(frame_symbols(link)[:symbols], 200)
    wave = np.convolve(modulate(link, sent), band_limit(link, cutoff))
    return convert(1000 * wave)


def changed(link, before, after, symbol):
    """One signal up to that symbol, and the other from there on."""
    at = symbol * link.samples_per_symbol
    return np.concatenate([before[:at], after[at:]])


def full_scale(codes):
    return convert(np.sign(codes) * float(CONVERTER_PEAK))


def noise(link, symbols, rms=30, seed=0):
    return convert(np.random.default_rng(seed).normal(0, rms, symbols * link.samples_per_symbol))
