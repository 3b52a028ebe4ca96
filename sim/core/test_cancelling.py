"""The whole receiver with its canceller, loaded over the registers while it runs."""

import numpy as np
import pytest

import dmf
from dmf.golden.core.dimensions import dimensions
from dmf.golden.core.settings import Settings, symbol_values
from dmf.golden.formats import convert
from dmf.golden.geometry import Geometry
from dmf.learn.canceller import train_canceller
from dmf.learn.core_runs import record
from dmf.link.optics import Optics
from dmf.measure.quality import evm_percent
from sim.core.harness import Play, run
from sim.design import design
from tests.golden.core.cancellers import extreme_weights

LEAD = 200


def led(link, drive):
    optics = Optics(source="led", drive=drive, source_bandwidth_hz=link.carrier_hz, saturation=0.5)
    return dmf.Simulator(link, esn0_db=42, optics=optics)


def distorted(link, drive, symbols):
    step = link.samples_per_symbol
    wave = led(link, drive).send(dmf.modulate(link, dmf.frame_symbols(link)), symbols * step, -LEAD * step)
    return convert(wave * (1000 / wave.std()))


@pytest.fixture(scope="module")
def trained():
    link = design().link.with_qam(64)
    recording = record(link, led(link, 0.4), np.random.default_rng(0))
    return link, train_canceller(link, [recording])[0].weights


def test_weights_change_in_mid_stream_and_lock_is_lost_and_found(trained):
    """No weights, good ones, extreme ones, good ones again; then a dropout, and the next frame."""
    link, good = trained
    words, step = Geometry(link).symbol_words, link.samples_per_symbol
    codes = distorted(link, 0.4, 42_000)
    codes[33_000 * step : 35_000 * step] = 0
    delay = dimensions(link).latency_words
    loads = {2000: good, 10_000: extreme_weights(np.random.default_rng(0)), 18_000: good}
    play = Play(
        Settings.for_link(link), codes, loads={at * words + delay: each for at, each in loads.items()}
    )
    (outcome,) = run(design(), [play])

    rows = outcome.golden[outcome.golden["framed"]]
    sent = np.resize(dmf.frame_symbols(link), len(rows))
    plain, helped, bypassed, again, back = (
        evm_percent(symbol_values(rows[at : at + 1500], 64), sent[at : at + 1500])
        for at in (3000, 11_000, 19_000, 27_000, 40_100)
    )
    assert rows["locked"][:32_700].all()
    assert not rows["locked"][34_000]
    assert max(helped, again, back) < 0.65 * plain
    assert bypassed == pytest.approx(plain, rel=0.15)
