"""The whole receiver against the golden core. With $DMF_BUILD set, each story lasts a million clocks."""

import itertools
import os
from dataclasses import replace

import numpy as np
import pytest

from dmf.golden.core.controller import matched_codes
from dmf.golden.core.dimensions import dimensions
from dmf.golden.core.settings import Mode, Settings, Source, clock_ppm
from dmf.golden.formats import LANES
from dmf.golden.geometry import Geometry
from sim.core.harness import Play, run
from sim.core.signals import noise, signal
from sim.design import design

LONG = bool(os.environ.get("DMF_BUILD"))
BUS_PERIODS_PS = (10_000, 7000)
PACES = ("fast", "designed", "slow")
CASES = list(itertools.product(PACES, BUS_PERIODS_PS))
SHORT_CASES = [("designed", 10_000), ("fast", 7000), ("slow", 10_000)]


def latencies(link, pace):
    """The slow kernels use nearly all of the time that the core gives them."""
    return {
        "fast": {"dmf_fir": 2, "dmf_features": 100, "dmf_predictor": 150},
        "designed": {},
        "slow": {"dmf_fir": dimensions(link).most_fir_latency, "dmf_features": 1400, "dmf_predictor": 1400},
    }[pace]


def story(link, seed, stretch):
    """An eye that only a prediction opens, a change of channel and clock, a dropout, and a return."""
    sign = (-1) ** seed
    return [
        signal(
            link,
            14_000 + stretch,
            lead=3600,
            cutoff=0.6,
            esn0_db=30,
            ppm=70 * sign,
            rms=700,
            dc=45,
            seed=seed,
        ),
        signal(link, 8000 + stretch, lead=2600, esn0_db=28, ppm=90 * sign, rms=-1900, echo=0.12, seed=seed),
        noise(link, 2500, seed=seed),
        signal(link, 5000, lead=500, cutoff=0.95, esn0_db=26, ppm=90 * sign, rms=90, dc=-200, seed=seed),
    ]


def check_story(tested, pace, bus_period_ps, clocks):
    link, seed = tested.link.with_qam(16), CASES.index((pace, bus_period_ps))
    parts = story(link, seed, clocks // Geometry(link).symbol_words // 2)
    interrupted = link.with_qam(64)
    cut, whole = run(
        tested,
        [
            Play(Settings.for_link(interrupted), signal(interrupted, 3000, cutoff=1.1, esn0_db=36), cut=True),
            Play(Settings.for_link(link), np.concatenate(parts), stall_clocks=6000),
        ],
        bus_period_ps,
        latencies(link, pace),
    )
    assert cut.golden["locked"][-1]
    ends = np.cumsum([len(part) for part in parts])
    locked_at = whole.golden["sample"][whole.golden["locked"]]
    last_symbols = [np.count_nonzero(abs(locked_at - end + 10_000) < 5000) > 0 for end in ends]
    assert last_symbols == [True, True, False, True]
    assert whole.registers["dropped_symbols"] > 0
    assert whole.registers["bits"] > 10 * whole.registers["bit_errors"]
    assert clock_ppm(link, whole.registers["clock_rate"]) * (-1) ** seed > 30

    first = whole.adoptions[whole.adoptions[:, 1] == Source.PREDICTED][0, 0]
    waited = first - Geometry(link).block_words
    assert 0 < waited <= dimensions(link).prediction_clocks <= 50e-6 * Geometry(link).clock_hz
    print(f"{ends[-1] // LANES:,} clocks; new taps {waited:,} clocks after the block's last word")


@pytest.mark.parametrize(("pace", "bus_period_ps"), CASES if LONG else SHORT_CASES)
def test_the_core_equals_the_golden_model_through_a_story(pace, bus_period_ps):
    check_story(design(), pace, bus_period_ps, 900_000 if LONG else 0)


def test_each_mode_equals_the_golden_model():
    link = design().link.with_qam(4)
    override = matched_codes(link) // -2
    override[-6:] = [[900, -500], [-300, 200], [0, 100], [70, 0], [-50, 40], [30, -20]]
    blind, matched, manual = run(
        design(),
        [
            Play(Settings.for_link(link, Mode.BLIND), signal(link, 16_000, cutoff=0.6, ppm=100, lead=2)),
            Play(Settings.for_link(link, Mode.MATCHED), signal(link, 1500, rms=6000)),
            Play(Settings.for_link(link, Mode.MANUAL, override), signal(link, 1500, rms=15, dc=3)),
        ],
    )
    for outcome, source in ((blind, Source.PREDICTED), (matched, Source.MATCHED), (manual, Source.OVERRIDE)):
        assert source in outcome.adoptions[:, 1]
        assert outcome.golden["locked"].any()


def test_a_loop_of_another_length_is_found_anew_without_losing_lock():
    link = design().link.with_qam(4)
    short = signal(replace(link, frame_symbols=3001), 17_000, ppm=-40)
    (outcome,) = run(design(), [Play(Settings.for_link(link), short)])
    steps = np.diff(outcome.golden["position"])
    assert link.frame_symbols != 10_000 or np.any((steps != 1) & (steps != 1 - link.frame_symbols))
    assert outcome.golden["locked"][1000:-1000].all()


def test_a_prediction_that_comes_late_is_flagged():
    link = design().link.with_qam(4)
    play = Play(Settings.for_link(link), noise(link, 12_000), cut=True)
    with pytest.raises(AssertionError, match="prediction_late is 1"):
        run(design(), [play], latencies={"dmf_features": 7000})


def test_a_fir_that_comes_late_is_flagged():
    link = design().link.with_qam(4)
    play = Play(Settings.for_link(link), noise(link, 200), cut=True)
    with pytest.raises(AssertionError, match="fir_error is 1"):
        run(design(), [play], latencies={"dmf_fir": 20 * dimensions(link).symbol_words})
