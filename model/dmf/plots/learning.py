"""Learning curves, as a plot and as numbers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dmf.dsp.arrays import FloatArray
from dmf.files.atomic import replacing
from dmf.plots.style import save_figure, styled

_SMOOTHED_POINTS = 50
_AXES = {
    "paper": ("epoch", "EVM over the linear oracle's"),
    "dmf": ("step", "EVM over the feedback oracle's"),
}


def write_curves(folder: Path, kind: str, curves: Mapping[str, FloatArray]) -> None:
    """`kind`-curves.svg and .csv, with one line or column for each network."""
    save_figure(plot_curves(kind, curves), folder / f"{kind}-curves.svg")
    columns = list(curves.values())
    table = np.column_stack([1 + np.arange(len(columns[0])), *columns])
    header = ",".join([_AXES[kind][0], *(f"{name}_evm_over_oracle" for name in curves)])
    with replacing(folder / f"{kind}-curves.csv") as scratch:
        np.savetxt(scratch, table, ["%d", *["%.4f"] * len(columns)], ",", header=header, comments="")


def final_ratio(curve: FloatArray) -> float:
    """The geometric mean of the last twentieth."""
    return float(np.exp(np.log(curve[-max(1, len(curve) // 20) :]).mean()))


@styled
def plot_curves(kind: str, curves: Mapping[str, FloatArray]) -> Figure:
    figure = Figure(figsize=(6, 3.5))
    axes = figure.subplots()
    for name, curve in curves.items():
        groups = np.array_split(np.arange(len(curve)), _SMOOTHED_POINTS)
        means = [np.exp(np.log(curve[group]).mean()) for group in groups]
        axes.plot([1 + group.mean() for group in groups], means, label=f"{name}: {final_ratio(curve):.3f}")
    axes.set(
        title=f"Training the {kind} network", xlabel=_AXES[kind][0], ylabel=_AXES[kind][1], ylim=(1, None)
    )
    axes.legend()
    return figure
