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
def draw(path: str) -> None:
    link = dmf.LinkConfig()
    capture = Playback(dmf.Simulator(link, dmf.band_limit(link, 0.5), esn0_db=25)).read()
    figure, image = Figure(figsize=(7.5, 3.0)), BytesIO()
    for axes, (kind, title) in zip(figure.subplots(1, 3), TITLES.items(), strict=True):
        result = dmf.Receiver(link, kind).receive(capture)
        draw_constellation(axes, link, result.symbols, RECEIVER_COLOURS[kind])
        axes.set(title=f"{title}\nEVM {result.evm_percent:.0f}%, {result.bit_errors:,} bit errors")
    figure.savefig(image, dpi=110)
    Image.open(image).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)


if __name__ == "__main__":
    draw(sys.argv[1])
