"""Draw the README's second picture: python -m scripts.canceller_picture docs/canceller.png"""

import sys

import numpy as np

import dmf
from dmf.learn.canceller import train_canceller
from dmf.learn.core_runs import PAYLOADS, record
from dmf.link.playback import Playback
from dmf.plots.style import RECEIVER_COLOURS
from scripts.before_after import draw_side_by_side

if __name__ == "__main__":
    link, rng = dmf.LinkConfig(qam=64), np.random.default_rng(0)
    simulator = dmf.Simulator(link, esn0_db=36, optics=dmf.Optics(source="led", drive=0.6))
    canceller, _ = train_canceller(link, [record(link, simulator, rng) for _ in range(PAYLOADS)])
    capture = Playback(simulator, frames=2).read()
    forms = ("The core alone", None, "cmf"), ("With its canceller", canceller, "dmf")
    panels = [
        (title, dmf.Receiver(link, fixed=True, canceller=weights).receive(capture), RECEIVER_COLOURS[colour])
        for title, weights, colour in forms
    ]
    draw_side_by_side(sys.argv[1], panels, side_inches=3.2)
