"""A design: the channel with its bands, and what other links would carry."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dmf.design.result import Design
from dmf.link.config import LinkConfig
from dmf.link.transmitter import band_gains
from dmf.plots.style import GREY, INK, PALETTE, styled

_SHOWN_BEYOND = 1.8  # times the top of the link's band
_SHOWN_DB = 60
_MOST_LABELLED_BANDS = 16


@styled
def plot_design(design: Design) -> Figure:
    figure = Figure(figsize=(11, 3.6))
    spectrum, by_rate, by_bands = figure.subplots(1, 3, width_ratios=(1.4, 1.1, 0.8))
    _draw_spectrum(spectrum, design)
    _draw_by_symbol_rate(by_rate, design)
    _draw_by_bands(by_bands, design)
    by_bands.sharey(by_rate)
    by_rate.set_ylim(0, 1.25 * max(design.net_rate_bps, *design.predicted_by_bands.values()) / 1e6)
    return figure


def _draw_spectrum(axes: Axes, design: Design) -> None:
    """The SNR is that of the link's power, spread evenly over its bands."""
    link, spectra = design.link, design.spectra
    bands, top_hz = link.split(), _SHOWN_BEYOND * link.band_edges_hz[1]
    shown = (spectra.frequencies_hz <= top_hz) & (spectra.power_gains > 0)
    density = 1 / sum(band.symbol_rate_hz for band in bands)
    curves = {"Signal over noise": (0.0, INK), "Over noise and distortion": (1.0, PALETTE[1])}
    peak_db = 10 * np.log10(density * spectra.snr_hz(0)[shown].max())
    for name, (share, colour) in list(curves.items())[: 1 + spectra.distortion.any()]:
        snrs_db = 10 * np.log10(density * spectra.snr_hz(share)[shown])
        axes.plot(spectra.frequencies_hz[shown] / 1e6, snrs_db, color=colour, lw=1, label=name)
    for band, gain in zip(bands, band_gains(link), strict=True):
        low_hz, high_hz = (band.carrier_hz + side * band.symbol_rate_hz / 2 for side in (-1, 1))
        axes.axvspan(low_hz / 1e6, high_hz / 1e6, color=PALETTE[0], alpha=0.15, lw=0)
        text = f"{band.qam}-QAM" + f", {gain**2:.0%} of the power" * bool(link.bands)
        place: dict[str, Any] = {
            "transform": axes.get_xaxis_transform(),
            "rotation": 90 * bool(link.bands),
            "fontsize": 8,
        }
        if len(bands) <= _MOST_LABELLED_BANDS:
            axes.text(band.carrier_hz / 1e6, 0.03, text, ha="center", va="bottom", color=PALETTE[0], **place)
    axes.set(xlabel="Frequency (MHz)", ylabel="SNR (dB)", title="The channel, and the chosen bands")
    axes.set(xlim=(0, top_hz / 1e6), ylim=(max(peak_db - _SHOWN_DB, -15), peak_db + 5))
    axes.legend(loc="upper right")


def _draw_by_symbol_rate(axes: Axes, design: Design) -> None:
    rates_hz, predicted_bps = design.predicted_by_symbol_rate
    axes.plot(rates_hz / 1e6, predicted_bps / 1e6, color=GREY, label="Predicted")
    for name, passes, marker, colour in (
        ("Passed", True, "o", PALETTE[2]),
        ("Failed", False, "x", PALETTE[1]),
    ):
        links = [trial.link for trial in design.trials if trial.passes == passes]
        points = [(_symbols_hz(link, design), design.goal.net_rate_bps(link)) for link in links]
        if points:
            axes.plot(*np.transpose(points) / 1e6, marker, color=colour, label=name)
    chosen_hz = _symbols_hz(design.link, design)
    axes.plot(chosen_hz / 1e6, design.net_rate_bps / 1e6, "*", color=PALETTE[0], ms=12, label="Chosen")
    axes.set(
        xlabel="Symbol rate over all bands (MBd)", ylabel="Net rate (Mb/s)", xlim=(0, 2.5 * chosen_hz / 1e6)
    )
    axes.set_title("Each symbol rate at its best order")
    axes.legend(loc="upper left")


def _symbols_hz(link: LinkConfig, design: Design) -> float:
    return design.goal.bands * link.symbol_rate_hz


def _draw_by_bands(axes: Axes, design: Design) -> None:
    counts, rates_bps = zip(*design.predicted_by_bands.items(), strict=True)
    axes.plot(counts, np.array(rates_bps) / 1e6, "o-", color=GREY)
    axes.plot(design.goal.bands, design.net_rate_bps / 1e6, "*", color=PALETTE[0], ms=12)
    axes.set_xscale("log", base=2)
    axes.set_xticks(counts, map(str, counts))
    axes.minorticks_off()
    axes.set(xlabel="Bands", title="Each number of bands")
