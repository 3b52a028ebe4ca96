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
from sim.core.signals import burst, changed, full_scale, noise, signal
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
    """A closed eye, a change of channel and clock, a dropout, and a faint return with a flipped Q."""
    sign = (-1) ** seed
    return [
        signal(
            link,
            12_000 + stretch,
            lead=3600,
            cutoff=0.6,
            esn0_db=30,
            ppm=70 * sign,
            rms=700,
            dc=45,
            seed=seed,
        ),
        signal(link, 5000 + stretch, lead=2600, esn0_db=28, ppm=90 * sign, rms=-1900, echo=0.12, seed=seed),
        noise(link, 1500, seed=seed),
        signal(
            link,
            3500,
            lead=1500,
            cutoff=0.95,
            esn0_db=26,
            ppm=90 * sign,
            rms=90,
            dc=-200,
            seed=seed,
            flipped=True,
        ),
    ]


def check_story(tested, pace, bus_period_ps, clocks):
    link, seed = tested.link.with_qam(16), CASES.index((pace, bus_period_ps))
    parts = story(link, seed, clocks // Geometry(link).symbol_words // 2)
    interrupted = link.with_qam(64)
    cut, whole = run(
        tested,
        [
            Play(Settings.for_link(interrupted), signal(interrupted, 6000, cutoff=1.1, esn0_db=36), cut=True),
            Play(Settings.for_link(link), np.concatenate(parts), stall_clocks=6000),
        ],
        bus_period_ps,
        latencies(link, pace),
    )
    assert cut.golden["locked"][-1]
    ends = np.cumsum([len(part) for part in parts])
    delay = LANES * dimensions(link).latency_words
    last_symbols = [
        bool(whole.golden["locked"][(end + delay) // link.samples_per_symbol - 400]) for end in ends
    ]
    assert last_symbols == [True, True, False, True]
    assert whole.registers["flipped"]
    assert whole.registers["lost_symbols"] > 1500
    assert whole.registers["dropped_symbols"] > 0
    assert whole.registers["bits"] > 10 * whole.registers["bit_errors"]
    assert clock_ppm(link, whole.registers["clock_rate"]) * (-1) ** seed > 30
    assert whole.adoptions[[0, -1], 1].tolist() == [Source.MATCHED, Source.PREDICTED]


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
            Play(Settings.for_link(link, Mode.BLIND), signal(link, 17_000, 3600, 0.6, ppm=100, flipped=True)),
            Play(Settings.for_link(link, Mode.MATCHED), signal(link, 1500, lead=2, rms=6000)),
            Play(Settings.for_link(link, Mode.MANUAL, override), signal(link, 1500, rms=15, dc=3)),
        ],
        latencies=latencies(link, "slow"),
    )
    for outcome, source in ((blind, Source.PREDICTED), (matched, Source.MATCHED), (manual, Source.OVERRIDE)):
        assert source in outcome.adoptions[:, 1]
        assert outcome.golden["locked"].any()
        assert outcome.registers["solutions"] == 0

    waited = blind.adoptions[blind.adoptions[:, 1] == Source.PREDICTED][0, 0] - Geometry(link).block_words
    assert 0 < waited <= dimensions(link).prediction_clocks <= 50e-6 * Geometry(link).clock_hz


def test_a_channel_that_changes_in_lock_is_solved_again_and_a_steady_one_is_not():
    """The second change comes so late that the core sees it only while the solution is on offer."""
    link, frame = design().link.with_qam(4), design().link.frame_symbols
    plain, echoed = (signal(link, 3 * frame + 1000, ppm=-30, echo=echo) for echo in (0, 0.25))
    codes = changed(link, changed(link, plain, echoed, 2 * frame - 500), plain, 3 * frame + 170)
    (outcome,) = run(design(), [Play(Settings.for_link(link), codes)])
    assert outcome.registers["solutions"] == 3
    assert outcome.registers["bit_errors"] < 30


def test_preambles_that_mislead_are_survived():
    link = design().link.with_qam(64)
    step, good = link.samples_per_symbol, signal(link, 4000, cutoff=0.7, esn0_db=36)
    interrupted = good.copy()
    interrupted[1000 * step : 1150 * step] = 0
    parts = [
        signal(link, 1000, rms=100, esn0_db=3),  # a stronger peak displaces this one
        interrupted,  # lock returns with no preamble
        changed(link, good, 0 * good, 270),  # a preamble, then silence
        full_scale(good),
        signal(link, 4000, cutoff=0.35),  # ill-conditioned
        good,
    ]
    (outcome,) = run(design(), [Play(Settings.for_link(link), np.concatenate(parts))])
    rows = outcome.golden[outcome.golden["framed"]]
    assert rows["locked"][:700].all()
    assert not rows["locked"][900]
    assert rows["locked"][2000:3700].all()
    assert rows["locked"][16_100:19_700].all()


def test_a_loop_of_another_length_is_found_anew_without_losing_a_symbol():
    """Then its polarity changes. Moving the frame does not mend that, so the solution is taken after all."""
    link = design().link.with_qam(4)
    length = link.frame_symbols * 3 // 10 + 1
    short = signal(replace(link, frame_symbols=length), 8 * length + 2000, ppm=-40)
    codes = changed(link, short, -short, 5 * length)
    (outcome,) = run(design(), [Play(Settings.for_link(link), codes)])
    rows = outcome.golden[outcome.golden["framed"]]
    assert rows["locked"][: 8 * length].all()
    assert rows["position"][[4 * length, 8 * length + 1000]].tolist() == [0, 1000]
    assert outcome.registers["solutions"] == 2


def test_a_clean_silence_is_zeros_from_its_first_symbol():
    plays = []
    for qam in (4, 16, 64):
        link = design().link.with_qam(qam)
        plays.append(Play(Settings.for_link(link), burst(link, 1000)))
    for outcome in run(design(), plays):
        locked = outcome.golden["locked"][outcome.golden["framed"]]
        assert locked[:1000].all()
        assert not locked[1000:].any()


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
