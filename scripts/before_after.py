"""Draw the README's picture: python scripts/before_after.py docs/before-after.png"""

import sys
from io import BytesIO

from matplotlib.figure import Figure
from PIL import Image

import dmf
from dmf.link.playback import Playback
from dmf.plots.signals import draw_constellation
from dmf.plots.style import RECEIVER_COLOURS, styled

TITLES = {"cmf": "Matched filter", "paper": "The paper's receiver", "dmf": "dmf"}


@styled
def draw_side_by_side(path: str, panels: list[tuple[str, dmf.Reception, str]], side_inches: float) -> None:
    """Each panel is a title, a result and a colour."""
    figure, image = Figure(figsize=(side_inches * len(panels), side_inches + 0.5)), BytesIO()
    for axes, (title, result, colour) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        draw_constellation(axes, result.link, result.symbols, colour)
        axes.set(title=f"{title}\nEVM {result.evm_percent:.1f}%, {result.bit_errors:,} bit errors")
    figure.savefig(image, dpi=110)
    Image.open(image).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)


if __name__ == "__main__":
    link = dmf.LinkConfig()
    capture = Playback(dmf.Simulator(link, dmf.band_limit(link, 0.5), esn0_db=25)).read()
    panels = [
        (title, dmf.Receiver(link, kind).receive(capture), RECEIVER_COLOURS[kind])
        for kind, title in TITLES.items()
    ]
    draw_side_by_side(sys.argv[1], panels, side_inches=2.5)
