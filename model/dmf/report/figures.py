"""The report's figures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dmf.files.results import Row
from dmf.link.channels import PAPER_CUTOFFS, band_limit
from dmf.link.config import LinkConfig
from dmf.link.fec import Fec
from dmf.link.playback import Playback
from dmf.link.pulse import matched_taps
from dmf.measure.bounds import matched_filter_bers
from dmf.measure.levels import spectrum_db
from dmf.plots import signals, sweeps
from dmf.plots.style import GREY, INK, PALETTE, RECEIVER_COLOURS, styled
from dmf.plots.sweeps import AXIS_LABELS
from dmf.report import quoted
from dmf.report.evidence import BER_CUTOFF, LIMIT_CUTOFF, LIMIT_ESN0S_DB, SHOWN, USUAL_ESN0_DB, Evidence
from dmf.sweep.convergence import CONVERGED
from dmf.sweep.pooling import Pooled, grouped, pool

_WIDTH_INCHES = 10.5
_STYLES: dict[str, dict[str, Any]] = {
    "oracle-linear": {"ls": ":", "lw": 1.1, "zorder": 4},
    "oracle-feedback": {"ls": "--", "lw": 1.1, "zorder": 4},
    "dmf-blind": {"marker": "s"},
    "dmf-fixed": {"marker": "x", "ls": "", "ms": 6, "zorder": 4},
    "paper-fixed": {"marker": "x", "ls": "", "ms": 6, "zorder": 4},
    "dmf": {"marker": "o", "zorder": 3},
    "lms": {"marker": "^"},
    "rls": {"marker": "D"},
    "volterra": {"marker": "P", "ms": 5},
}


@styled
def against_power(evidence: Evidence) -> Figure:
    """The paper's figure 4."""
    figure = Figure(figsize=(_WIDTH_INCHES, 5.4))
    panels = figure.subplots(2, 4, sharex=True, sharey=True)
    by_cutoff = grouped(evidence.rows["figure 4"], ["cutoff"])
    has_quotes = not evidence.link.pulse_differences(LinkConfig())
    for axes, cutoff in zip(panels.flat, PAPER_CUTOFFS, strict=True):
        axes.axvspan(*quoted.REGION_A_DBM, color=GREY, alpha=0.12, lw=0)
        _draw_receivers(axes, by_cutoff[cutoff,], "power_dbm")
        axes.set(title=f"Cutoff {cutoff}", ylim=(0, 100))
        for quote in (q for q in quoted.QUOTES if has_quotes and q.cutoff == cutoff and not any(q.signs)):
            for name, value in (("cmf", quote.cmf), ("paper", quote.deformed)):
                axes.plot(
                    quote.power_dbm,
                    value,
                    "*",
                    ms=12,
                    mec=INK,
                    mew=0.6,
                    color=RECEIVER_COLOURS[name],
                    zorder=5,
                )
    figure.supxlabel(AXIS_LABELS["power_dbm"], size=9)
    figure.supylabel("EVM (%)", size=9)
    star = {
        "measured in the paper": Line2D([], [], ls="", marker="*", ms=11, mec=INK, mew=0.6, color="white")
    }
    _add_key(figure, evidence.rows["figure 4"], star if has_quotes else {})
    return figure


@styled
def across_orders(evidence: Evidence) -> Figure:
    """The paper's figure 5."""
    figure = Figure(figsize=(_WIDTH_INCHES, 3.7))
    colours = dict(zip(quoted.CUTOFFS_16_QAM, PALETTE, strict=False))
    lines: dict[str, dict[str, Any]] = {
        "cmf": {"ls": "--", "marker": "s", "mfc": "white", "ms": 5},
        "paper": {"marker": "o"},
    }
    panels = dict(zip((16, 4), figure.subplots(1, 2, sharey=True), strict=True))
    for (qam, cutoff, name), rows in grouped(
        evidence.rows["figure 5"], ["qam", "cutoff", "receiver"]
    ).items():
        sweeps.draw_evm(panels[qam], *_pooled(rows, "power_dbm"), color=colours[cutoff], **lines[name])
    for letter, (qam, axes) in zip("ab", panels.items(), strict=True):
        axes.set(title=f"({letter}) {qam}-QAM", xlabel=AXIS_LABELS["power_dbm"])
        _log_evm_axis(axes)
    key = {name: Line2D([], [], color=INK, **style) for name, style in lines.items()}
    key |= {f"cutoff {cutoff}": Line2D([], [], color=colour, lw=3) for cutoff, colour in colours.items()}
    figure.legend(key.values(), key.keys(), loc="outside upper center", ncols=len(key))
    return figure


@styled
def constellations(evidence: Evidence) -> Figure:
    figure = Figure(figsize=(8.4, 8.6))
    for panels, (case, receptions) in zip(figure.subplots(3, 3), evidence.examples, strict=True):
        panels[0].set_ylabel(case.name, size=10)
        for axes, (name, reception) in zip(panels, receptions.items(), strict=True):
            symbols = reception.symbols if reception else np.zeros(0, complex)
            signals.draw_constellation(axes, case.simulator.link, symbols, RECEIVER_COLOURS[name])
            axes.set_title(f"{name}: EVM {reception.evm_percent:.1f}%" if reception else f"{name}: refused")
    return figure


@styled
def taps_and_spectra(evidence: Evidence) -> Figure:
    link, (case, receptions) = evidence.link, evidence.examples[0]
    figure = Figure(figsize=(_WIDTH_INCHES, 5.8))
    (in_phase, feedback), (spectrum, response) = figure.subplots(2, 2)
    for name, reception in ((name, found) for name, found in receptions.items() if found):
        taps = signals.like_the_cmf(link, reception.taps)
        taps = taps * np.exp(-1j * np.angle(np.vdot(matched_taps(link), taps)))
        in_phase.plot(taps.real, color=RECEIVER_COLOURS[name])
        response.plot(*signals.response_db(link, taps), color=RECEIVER_COLOURS[name])
        lags = np.arange(1, len(reception.feedback_taps) + 1)
        feedback.bar(lags, np.abs(reception.feedback_taps), 0.55, color=RECEIVER_COLOURS[name])
    for label, channel, colour in (
        ("without the limit", np.ones(1), INK),
        ("received", case.simulator.channel, PALETTE[2]),
    ):
        playback = Playback(replace(case.simulator, channel=channel), rate_hz=link.working_rate_hz)
        frequencies_hz, density_db = spectrum_db(playback.read(), playback.rate_hz, 8 * link.tap_count)
        level_db = density_db + 10 * np.log10(link.symbol_rate_hz)
        spectrum.plot(frequencies_hz[2:] / 1e6, level_db[2:], color=colour, lw=1.1, label=label)
    spectrum.legend()
    top_db = signals.response_db(link, matched_taps(link))[1].max()
    in_phase.set(title="Taps of the I branch, at equal energy", xlabel="Sample")
    feedback.set(title="Size of the feedback taps", xlabel="Symbols ago")
    response.set(title="Response of the taps", ylabel="Gain (dB)", ylim=(top_db - 40, top_db + 10))
    spectrum.set(title="Spectrum of the signal", ylabel="Density (dB)", xlim=response.get_xlim())
    for axes in (spectrum, response):
        signals.shade_band(axes, link)
    _add_key(figure, [], {name: Line2D([], [], color=RECEIVER_COLOURS[name]) for name in SHOWN})
    return figure


@styled
def all_receivers(evidence: Evidence) -> Figure:
    figure = Figure(figsize=(_WIDTH_INCHES, 4.4))
    evm, ber = figure.subplots(1, 2)
    _draw_receivers(evm, evidence.rows["cutoffs"], "cutoff")
    evm.set(title=f"4-QAM at Es/N0 = {USUAL_ESN0_DB:g} dB", xlabel=AXIS_LABELS["cutoff"])
    _log_evm_axis(evm)
    _draw_receivers(ber, evidence.rows["bit errors"], "esn0_db", sweeps.draw_ber)
    ber.set(title=f"4-QAM at cutoff {BER_CUTOFF}", xlabel=AXIS_LABELS["esn0_db"])
    _add_key(figure, evidence.rows["bit errors"], sweeps.draw_fec_limit(ber, Fec()), with_ber=True)
    return figure


@styled
def at_the_limit(evidence: Evidence) -> Figure:
    figure, rows = Figure(figsize=(_WIDTH_INCHES, 3.9)), evidence.rows["limit"]
    for axes, ((qam,), own) in zip(
        figure.subplots(1, 3, sharey=True), grouped(rows, ["qam"]).items(), strict=True
    ):
        link, (first, last) = evidence.link.with_qam(qam), LIMIT_ESN0S_DB[qam]
        esn0s_db = np.linspace(first - 3, last, 50)
        (bound,) = axes.plot(
            esn0s_db, matched_filter_bers(link, band_limit(link, LIMIT_CUTOFF), esn0s_db), color=GREY
        )
        _draw_receivers(axes, own, "esn0_db", sweeps.draw_ber)
        limit = sweeps.draw_fec_limit(axes, Fec())
        axes.set(title=f"{qam}-QAM", xlabel=AXIS_LABELS["esn0_db"], ylim=(5e-6, 0.5))
        axes.label_outer()
    _add_key(figure, rows, {"matched-filter bound": bound} | limit, with_ber=True)
    return figure


@styled
def against_drive(evidence: Evidence) -> Figure:
    figure, rows = Figure(figsize=(_WIDTH_INCHES, 3.7)), evidence.rows["drive"]
    for axes, ((source,), own) in zip(figure.subplots(1, 2), grouped(rows, ["source"]).items(), strict=True):
        _draw_receivers(axes, own, "drive")
        title = "An LED" if source == "led" else "A laser"
        axes.set(title=title, xlabel=AXIS_LABELS["drive"], ylabel="EVM (%)", ylim=(0, 25))
    _add_key(figure, rows, {})
    return figure


@styled
def learning(evidence: Evidence) -> Figure:
    figure = Figure(figsize=(_WIDTH_INCHES, 3.6))
    cases, counts = [*evidence.cases[:2], evidence.cases[-1]], evidence.plan.counts
    for axes, case in zip(figure.subplots(1, 3, sharey=True), cases, strict=True):
        for name, ratios in evidence.learning[case.name].items():
            axes.plot(counts, ratios, **_style(name))
        axes.axhline(CONVERGED, color=INK, lw=0.7, dashes=(9, 3))
        axes.set(title=case.name, xscale="log", yscale="log", xlabel="Symbols seen", ylim=(0.95, 10))
        _label_ticks(axes.xaxis, counts[::2])
        _label_ticks(axes.yaxis, (1, 1.5, 2, 3, 5, 10))
    figure.axes[0].set_ylabel("EVM over the feedback oracle's")
    key = {name: Line2D([], [], **_style(name)) for name in evidence.learning[cases[0].name]}
    _add_key(figure, [], key | {"converged": Line2D([], [], color=INK, lw=0.7, dashes=(9, 3))})
    return figure


@styled
def float_and_fixed(evidence: Evidence) -> Figure:
    figure = Figure(figsize=(_WIDTH_INCHES, 3.5))
    evm, change = figure.subplots(1, 2, sharex=True)
    rows = evidence.rows["fixed point"]
    _draw_receivers(evm, rows, "cutoff")
    _log_evm_axis(evm)
    for name, percents in fixed_point_changes(rows).items():
        change.plot(PAPER_CUTOFFS, percents, **_style(name))
    change.axhline(0, color=INK, lw=0.7)
    change.set_ylabel("Fixed point's EVM over float's (%)")
    for axes in (evm, change):
        axes.set_xlabel(AXIS_LABELS["cutoff"])
    _add_key(figure, rows, {})
    return figure


def fixed_point_changes(rows: Sequence[Row]) -> dict[str, list[float]]:
    """By how many percent of itself the EVM rises in fixed point, at each of the paper's cutoffs."""
    evms = {key: pool(cell).evm_percent for key, cell in grouped(rows, ["receiver", "cutoff"]).items()}
    return {
        name: [100 * (evms[f"{name}-fixed", cutoff] / evms[name, cutoff] - 1) for cutoff in PAPER_CUTOFFS]
        for name in ("paper", "dmf")
    }


def _style(name: str) -> dict[str, Any]:
    return {"color": RECEIVER_COLOURS[name]} | _STYLES.get(name, {"marker": "o"})


def _pooled(rows: Sequence[Row], x: str) -> tuple[list[float], list[Pooled]]:
    cells = grouped(rows, [x])
    return [value for (value,) in cells], [pool(cell) for cell in cells.values()]


def _draw_receivers(axes: Axes, rows: Sequence[Row], x: str, draw: Any = sweeps.draw_evm) -> None:
    for (name,), own in grouped(rows, ["receiver"]).items():
        draw(axes, *_pooled(own, x), **_style(name))


def _log_evm_axis(axes: Axes) -> None:
    axes.set(yscale="log", ylabel="EVM (%)")
    low, high = axes.get_ylim()
    _label_ticks(
        axes.yaxis, [tick for tick in (2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100) if low <= tick <= high]
    )


def _label_ticks(axis: Any, ticks: Sequence[float]) -> None:
    axis.set_ticks(ticks, [f"{tick:,g}" for tick in ticks])
    axis.set_ticks([], minor=True)


def _add_key(figure: Figure, rows: Sequence[Row], more: dict[str, Line2D], with_ber: bool = False) -> None:
    key = {name: Line2D([], [], **_style(name)) for (name,) in grouped(rows, ["receiver"])} | more
    key |= sweeps.marks_key(rows if with_ber else [row for row in rows if row["status"] != "ok"])
    figure.legend(key.values(), key.keys(), loc="outside upper center", ncols=len(key) if len(key) < 8 else 6)
