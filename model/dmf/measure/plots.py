"""Figures of one capture or one reception, and the look that all of dmf's figures share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
from matplotlib import rcsetup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dmf.files.atomic import replacing
from dmf.files.samples import Capture
from dmf.files.text import PathLike
from dmf.files.waveforms import checked_suffix
from dmf.link.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps
from dmf.link.qam import constellation
from dmf.measure.levels import SPECTRUM_SAMPLES, spectrum_db

if TYPE_CHECKING:
    from dmf.receive.reception import Reception

PLOT_SUFFIXES = (".pdf", ".svg", ".png")
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31")
GREY, INK = "#8a9099", "#1c2128"
_IN_PALETTE_ORDER = ("dmf", "paper", "rls", "lms", "dmf-fixed", "dmf-blind", "paper-fixed", "cmf-fixed")
RECEIVER_COLOURS = dict(zip(_IN_PALETTE_ORDER, PALETTE, strict=True))
RECEIVER_COLOURS |= {"cmf": "#6f7782", "oracle-linear": "#555b63", "oracle-feedback": INK}
_MOST_POINTS = 10_000
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "dmf",
}
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def styled(draw: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Draw in our style, leaving the caller's Matplotlib settings as they were."""

    @wraps(draw)
    def in_style(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with matplotlib.rc_context(_STYLE):
            return draw(*arguments, **keywords)

    return in_style


def literal(text: str) -> str:
    """A user's text, safe from being read as mathematics."""
    return text.replace("$", r"\$")


@styled
def save_figure(figure: Figure, path: PathLike, dpi: int = 200) -> None:
    checked_suffix(path, PLOT_SUFFIXES)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=dpi)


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
