"""The look that all of dmf's figures share, and saving them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib
from matplotlib import rcsetup
from matplotlib.figure import Figure

from dmf.files.atomic import replacing
from dmf.files.rows import checked_suffix
from dmf.files.text import PathLike

PLOT_SUFFIXES = (".pdf", ".svg", ".png")
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31")
GREY, INK = "#8a9099", "#1c2128"
_IN_PALETTE_ORDER = ("dmf", "paper", "rls", "lms", "dmf-fixed", "dmf-blind", "paper-fixed", "cmf-fixed")
RECEIVER_COLOURS = dict(zip(_IN_PALETTE_ORDER, PALETTE, strict=True))
RECEIVER_COLOURS |= {
    "volterra": "#a23b72",
    "cmf": "#6f7782",
    "oracle-linear": "#555b63",
    "oracle-feedback": INK,
}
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
