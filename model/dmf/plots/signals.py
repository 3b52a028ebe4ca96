"""Figures of one capture or one reception."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.files.samples import Capture
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps
from dmf.link.qam import constellation
from dmf.measure.levels import SPECTRUM_SAMPLES, spectrum_db
from dmf.plots.style import GREY, INK, PALETTE, literal, styled

if TYPE_CHECKING:
    from dmf.receive.reception import Reception

_MOST_POINTS = 10_000


def draw_constellation(axes: Axes, link: LinkConfig, symbols: ComplexArray, colour: str) -> None:
    points, symbols = constellation(link), symbols[symbols != 0][:_MOST_POINTS]
    reach = np.abs([points.real, points.imag]).max() * (1 + 2.2 / np.sqrt(link.qam))
    axes.plot(symbols.real, symbols.imag, ".", color=colour, ms=2.2, mew=0, alpha=0.4, rasterized=True)
    axes.plot(points.real, points.imag, "+", color=INK, ms=4, mew=0.7)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])


def shade_band(axes: Axes, link: LinkConfig) -> None:
    for band in link.split():
        axes.axvspan(*np.divide(band.band_edges_hz, 1e6), color=PALETTE[0], alpha=0.07, lw=0)
    axes.set_xlabel("Frequency (MHz)")


def response_db(link: LinkConfig, taps: ComplexArray | FloatArray) -> tuple[FloatArray, FloatArray]:
    """Frequencies in MHz up to a little past the band, and the gain of taps held oldest sample first."""
    frequencies_hz = np.linspace(0, min(1.3 * link.bandwidth_hz, link.working_rate_hz / 2), 400)
    tones = np.exp(2j * np.pi * np.outer(frequencies_hz / link.working_rate_hz, np.arange(len(taps))))
    gains = max(np.abs(tones @ taps), np.abs(tones @ taps.conj()), key=np.sum)  # a flipped Q mirrors them
    return frequencies_hz / 1e6, 20 * np.log10(gains + 1e-9)


def like_the_cmf(link: LinkConfig, taps: ComplexArray) -> ComplexArray:
    """Taps at the CMF's energy, since a receiver's own scale follows the capture's level."""
    return taps * np.sqrt(2) / (np.linalg.norm(taps) or 1)


@styled
def plot_reception(reception: "Reception") -> Figure:
    """The constellation, the taps and their response. Save it with `savefig`."""
    link = reception.link
    figure = Figure(figsize=(11, 3.5))
    cloud, time, frequency = figure.subplots(1, 3, width_ratios=(1, 1.25, 1.25))
    draw_constellation(cloud, link, reception.symbols, PALETTE[0])
    cloud.set(
        title=f"EVM {reception.evm_percent:.1f}% against {reception.evm_reference}", xlabel="I", ylabel="Q"
    )
    taps = like_the_cmf(link, reception.taps)
    time.plot(taps.real, label="I")
    time.plot(taps.imag, label="Q")
    time.set(title=f"Taps of the {reception.receiver} receiver", xlabel="Sample")
    time.legend()
    frequency.plot(*(matched := response_db(link, matched_taps(link))), color=GREY, label="CMF")
    frequency.plot(*response_db(link, taps), label=reception.receiver)
    shade_band(frequency, link)
    frequency.set(
        title="Their response", ylabel="Gain (dB)", ylim=(matched[1].max() - 45, matched[1].max() + 12)
    )
    frequency.legend()
    return figure


@styled
def plot_capture(capture: Capture, rate_hz: float, link: LinkConfig) -> Figure:
    """Each channel's spectrum, whole and around the link's band, which is shaded."""
    figure = Figure(figsize=(11, 3.8))
    figure.suptitle(literal(Path(capture.name).name))
    holds_band = link.band_edges_hz[1] <= 0.501 * rate_hz
    panels = figure.subplots(1, 1 + (4 * link.bandwidth_hz < rate_hz), squeeze=False, sharey=True)[0]
    size = 1 << int(np.clip(np.log2(256 * rate_hz / link.bandwidth_hz), 10, 16))
    for channel in range(1, capture.channels + 1):
        frequencies_hz, density_db = spectrum_db(capture.read(channel, 0, SPECTRUM_SAMPLES), rate_hz, size)
        for axes in panels:
            axes.plot(frequencies_hz / 1e6, density_db, lw=0.9, label=f"Channel {channel}")
    for axes, top_hz in zip(panels, (rate_hz / 2, 1.5 * link.bandwidth_hz), strict=False):
        axes.set(xlim=(0, top_hz / 1e6), xlabel="Frequency (MHz)")
        if holds_band:
            shade_band(axes, link)
    panels[0].set_ylabel("Power density (dB per Hz)")
    panels[0].legend()
    return figure
