"""A sweep's rows as curves of EVM, BER and net rate."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from dmf.files.results import Row
from dmf.link.fec import Fec
from dmf.plots.style import GREY, INK, PALETTE, RECEIVER_COLOURS, literal, styled
from dmf.sweep.pooling import START, Pooled, cell_number, grouped, net_rate_bps, pool

AXIS_LABELS = {
    "cutoff": "Cutoff (share of the bandwidth)",
    "channel_cutoff_hz": "Channel's cutoff (Hz)",
    "power_dbm": "Received optical power (dBm)",
    "esn0_db": "Es/N0 (dB)",
    "qam": "QAM order",
    "drive": "Drive (RMS current over the bias)",
    "level_dbfs": "DAC level (dBFS)",
    "symbol_rate_hz": "Symbol rate (Bd)",
    "sample_rate_hz": "Sample rate (S/s)",
    "carrier_hz": "Carrier (Hz)",
    "roll_off": "Roll-off",
    f"{START}cutoff": "Cutoff (share of the starting link's bandwidth)",
    f"{START}esn0_db": "Es/N0 of the starting link (dB)",
}
_LEGEND_FORMS = {
    "cutoff": "cutoff {}",
    "power_dbm": "{} dBm",
    "esn0_db": "{} dB",
    "qam": "{}-QAM",
    "receiver": "{}",
    "level_dbfs": "{} dBFS",
    "symbol_rate_hz": "{}Bd",
    f"{START}cutoff": "starting cutoff {}",
    f"{START}esn0_db": "starting at {} dB",
}
_LINES = [("-", "o"), ("--", "s"), (":", "D"), ("-.", "^"), ((0, (5, 1, 1, 1, 1, 1)), "P")]
_ENDS_EARLY = ">"
_LOWEST_BER = 1e-12
_MOST_IN_LEGEND = 24


def draw_evm(axes: Axes, xs: Sequence[Any], points: Sequence[Pooled], **style: Any) -> None:
    axes.plot(xs, [point.evm_percent for point in points], **style)
    _mark_failures(axes, xs, points, style["color"])


def draw_ber(axes: Axes, xs: Sequence[Any], points: Sequence[Pooled], **style: Any) -> None:
    """Counts have their confidence bars. With no errors, a triangle marks the upper bound."""
    colour = style["color"]
    shown = [math.nan if p.is_faultless else max(p.ber, _LOWEST_BER) for p in points]
    axes.plot(xs, shown, **style, markerfacecolor=colour if any(p.bits for p in points) else "white")
    for x, point in zip(xs, points, strict=True):
        if point.bits:
            low, high = point.ber_bounds()
            if not point.is_faultless:
                axes.plot([x, x], [low, high], color=colour, lw=0.8)
            else:
                axes.plot([x], [high], "v", color=colour, markerfacecolor="none", ms=5)
    _mark_failures(axes, xs, points, colour)


def draw_fec_limit(axes: Axes, fec: Fec) -> dict[str, Line2D]:
    """Returns its entry for a legend."""
    axes.set(yscale="log", ylabel="BER")
    return {
        f"FEC limit, {fec.limit:.1e}".replace("e-0", "e-"): axes.axhline(
            fec.limit, color=INK, lw=0.7, dashes=(9, 3)
        )
    }


@styled
def plot_sweep(rows: Sequence[Row], x: str, by: Sequence[str], fec: Fec, has_rate: bool = False) -> Figure:
    """EVM and BER against column `x`, with a curve for each receiver, band and combination of `by`.

    `has_rate` adds the net rate, in total over the bands.
    """
    totalled, by = by, [*by, *["band"] * any("band" in row for row in rows)]
    rows = [row for row in rows if row[x] not in (None, "")]
    is_numeric = all(cell_number(row[x]) is not None for row in rows)
    groups, receivers = list(grouped(rows, by)), [name for (name,) in grouped(rows, ["receiver"])]
    many = colormaps["viridis"](np.linspace(0, 0.9, len(groups))).tolist()
    colours = dict(zip(groups, PALETTE if len(groups) <= len(PALETTE) else many, strict=False))
    spare = [colour for colour in PALETTE if colour not in map(RECEIVER_COLOURS.get, receivers)] or [GREY]
    own_colours = dict(
        zip((name for name in receivers if name not in RECEIVER_COLOURS), cycle(spare), strict=False)
    )
    own_colours |= RECEIVER_COLOURS
    lines = dict(zip(receivers, cycle(_LINES), strict=False))

    def style(group: tuple[Any, ...], receiver: str) -> dict[str, Any]:
        colour = colours[group] if len(groups) > 1 else own_colours[receiver]
        return {"color": colour, "linestyle": lines[receiver][0], "marker": lines[receiver][1]}

    figure = Figure(figsize=(13.5 if has_rate else 10, 3.9))
    evm, ber, *rate = figure.subplots(1, 2 + has_rate, sharex=True)
    is_total = len(by) > len(totalled)
    for (receiver, *group), curve in grouped(rows, ["receiver", *by]).items():
        placed = [row | {x: cell_number(row[x]) if is_numeric else literal(str(row[x]))} for row in curve]
        cells = {value: cell for (value,), cell in grouped(placed, [x]).items()}
        xs, look = sorted(cells) if is_numeric else list(cells), style(tuple(group), receiver)
        points = [pool(cells[value]) for value in xs]
        draw_evm(evm, xs, points, **look)
        draw_ber(ber, xs, points, **look)
        if has_rate and curve[0].get("band", 1) == 1:  # every band's row holds the same total
            is_alone = is_total and len(grouped(rows, totalled)) == 1
            rates_mbps = [net_rate_bps(cells[value]) / 1e6 for value in xs]
            rate[0].plot(xs, rates_mbps, **look | ({"color": INK} if is_alone else {}))
    for axes in rate:
        axes.set(ylabel=f"Net rate{' of all bands' * is_total} (Mb/s)", ylim=(0, None))
    limit = draw_fec_limit(ber, fec)
    evm.set(ylabel="EVM (%)", ylim=(0, None))
    for axes in (evm, ber, *rate):
        axes.set_xlabel(AXIS_LABELS.get(x, literal(x)))
        if is_numeric:
            axes.locator_params("x", nbins=7)
            if x.endswith("_hz"):
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        else:
            axes.tick_params("x", labelrotation=30)

    ink: dict[str, Any] = {"color": INK} if len(groups) > 1 else {}
    key = {name: Line2D([], [], **style(groups[0], name) | ink) for name in receivers}
    if 1 < len(groups) <= _MOST_IN_LEGEND:
        key |= {_label(by, group): Line2D([], [], color=colours[group], lw=3) for group in groups}
    key |= limit | marks_key(rows)
    figure.legend(key.values(), key.keys(), loc="outside right upper", ncols=1 + len(key) // 20)
    return figure


def marks_key(rows: Sequence[Row]) -> dict[str, Line2D]:
    """Legend entries for the special marks that these rows get."""
    marks = {
        "no errors: upper bound": (
            "v",
            any(row["bit_errors"] == 0 and not row["lost_share"] for row in rows),
        ),
        "BER estimated": ("o", any(row["ber_kind"] == "estimated" for row in rows)),
        "signal ends early": (_ENDS_EARLY, any(row["signal_ends_early"] for row in rows)),
        "failed": ("x", any(row["status"] != "ok" for row in rows)),
    }
    return {
        label: Line2D([], [], ls="", marker=marker, color=GREY, markerfacecolor="none", ms=5)
        for label, (marker, is_used) in marks.items()
        if is_used
    }


def _mark_failures(axes: Axes, xs: Sequence[Any], points: Sequence[Pooled], colour: Any) -> None:
    """Marks on the top edge, for captures that failed and for those whose signal ended early."""
    top = {"color": colour, "ms": 5, "transform": axes.get_xaxis_transform(), "clip_on": False}
    if failed := [x for x, point in zip(xs, points, strict=True) if point.failed]:
        axes.plot(failed, [1] * len(failed), "x", **top)
    if ended := [x for x, point in zip(xs, points, strict=True) if point.ended_early]:
        axes.plot(ended, [1] * len(ended), _ENDS_EARLY, markerfacecolor="none", **top)


def _label(titles: Sequence[str], values: Sequence[Any]) -> str:
    texts = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    parts = [
        _LEGEND_FORMS[title].format(EngFormatter()(float(text)) if title.endswith("_hz") else text)
        if title in _LEGEND_FORMS and cell_number(text) is not None
        else f"{title} {text}"
        for title, text in zip(titles, texts, strict=True)
    ]
    return literal(", ".join(parts))
