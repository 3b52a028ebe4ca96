import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmf.files.models import packaged_model
from dmf.golden.core.detector import Detector
from dmf.golden.core.dimensions import LEVEL_SHIFT, dimensions
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Mode, Settings, Source, clock_ppm, evm_percent, symbol_scale
from dmf.golden.core.slicer import decide
from dmf.golden.features import block_features
from dmf.golden.formats import LANES
from dmf.link.config import LinkConfig
from dmf.link.frame import frame_labels
from dmf.link.qam import constellation
from sim.core.signals import changed, noise, signal

LINK = LinkConfig(qam=16)
STEP = LINK.samples_per_symbol


def core_for(link=LINK, mode=Mode.ADAPTIVE):
    return Core(link, packaged_model("dmf"), Settings.for_link(link, mode))


def wrong_labels(link, symbols):
    wrong = symbols["label"] != frame_labels(link)[symbols["position"]]
    return np.count_nonzero(wrong | ~symbols["locked"])


def framed(core, codes):
    """The symbols from the first frame's start to near the end of the codes."""
    symbols = core.push(np.pad(codes, (0, LANES * core.size.latency_words)))
    return symbols[symbols["framed"]]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 14_000 * STEP), max_size=12))
def test_chunking_changes_nothing(cuts):
    codes = signal(LINK, 14_000, cutoff=0.6, ppm=60)
    core = core_for()
    pieces = [core.push(piece) for piece in np.split(codes, sorted(cuts))]
    assert np.concatenate(pieces).tolist() == core_for().push(codes).tolist()


@pytest.mark.parametrize("qam", [4, 16, 64])
def test_the_slicer_labels_as_the_link_does(qam):
    points = constellation(LINK.with_qam(qam)) * symbol_scale(qam)
    code = Settings.for_link(LINK.with_qam(qam)).qam_code
    for label, point in enumerate(points):
        (i, label_i), (q, label_q) = (decide(round(part) + 400, code) for part in (point.real, point.imag))
        assert complex(i, q) * 2**LEVEL_SHIFT == pytest.approx(point)
        assert label_i << code + 1 | label_q == label


@pytest.mark.parametrize(("rms", "dc"), [(20, 5), (-300, -400), (2500, 0)])
def test_any_level_decodes_from_the_first_preamble(rms, dc):
    core = core_for()
    symbols = framed(core, signal(LINK, 5000, lead=900, rms=rms, dc=dc, ppm=-50))
    assert symbols["position"][0] == 0
    assert wrong_labels(LINK, symbols[8:4000]) == 0
    assert core.locked
    assert evm_percent(core.error_power, 16) < 7
    assert clock_ppm(LINK, core.clock_rate) == pytest.approx(-50, abs=10)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("ppm", [-100, 100])
def test_a_closed_eye_locks_from_its_first_symbol_with_no_prediction(flipped, ppm):
    link = LINK.with_qam(64)
    core = core_for(link)
    symbols = framed(core, signal(link, 6000, cutoff=0.6, esn0_db=38, ppm=ppm, flipped=flipped))
    assert symbols["locked"][:5700].all()
    assert wrong_labels(link, symbols[64:5700]) == 0
    assert (core.tap_source, core.solutions, core.flipped) == (Source.MATCHED, 1, flipped)
    assert clock_ppm(link, core.clock_rate) == pytest.approx(ppm, abs=10)


def test_blind_mode_is_the_network_alone():
    codes = signal(LINK, 20_000, lead=3000, cutoff=0.5)
    matched, blind = core_for(mode=Mode.MATCHED), core_for(mode=Mode.BLIND)
    assert not matched.push(codes)["locked"].any()
    assert wrong_labels(LINK, blind.push(codes)[-2000:]) == 0
    assert (blind.locked, blind.solutions) == (True, 0)
    assert np.array_equal(blind.features, block_features(LINK, codes))


@pytest.mark.parametrize(
    "before", [noise(LINK, 12_000, 300), signal(LINK, 12_000, 20_000 - 1, 0.5)[: 9000 * STEP]]
)
def test_a_prediction_from_other_samples_does_no_harm(before):
    codes = signal(LINK, 8000, lead=3000, cutoff=0.8, echo=0.3)
    alone, misled = core_for(), core_for()
    framed(alone, codes)
    assert wrong_labels(LINK, framed(misled, np.concatenate([before, codes]))[64:4900]) == 0
    assert (alone.tap_source, misled.tap_source) == (Source.MATCHED, Source.PREDICTED)
    assert misled.solver_error < 1.15 * alone.solver_error


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1000, 10_190), st.sampled_from(["echo", "gain", "slip", "gap"]))
def test_after_any_upset_the_next_frame_is_right(symbol, upset):
    """The next preamble starts at symbol 10,200. One that the upset has only just spared is taken late."""
    clean = signal(LINK, 12_000, cutoff=0.7, ppm=30)
    gap = changed(LINK, 0 * clean, clean, min(symbol + 600, 10_195))
    after = {"echo": signal(LINK, 12_000, cutoff=0.7, ppm=30, echo=0.4), "gain": clean // 2, "gap": gap}
    codes = changed(LINK, clean, after.get(upset, np.roll(clean, 7)), symbol)
    assert (
        wrong_labels(LINK, framed(core_for(), codes)[10_000 + (64 if symbol < 9900 else 300) : 11_700]) == 0
    )


def test_a_steady_link_is_solved_once():
    core = core_for()
    assert wrong_labels(LINK, framed(core, signal(LINK, 300_000, cutoff=0.6, ppm=40))[64:299_000]) == 0
    assert core.solutions == 1


def test_noise_and_the_edges_of_a_signal_are_no_preamble():
    payload = signal(LINK, 400, lead=5000)
    bursts = [part for rms in (0, 3, 10, 30, 100, 300) * 8 for part in (noise(LINK, 4500, rms, rms), payload)]
    assert len(framed(core_for(), np.concatenate([*bursts, noise(LINK, 100_000, 500)]))) == 0


def test_the_odd_code_in_a_silence_is_no_preamble():
    codes = np.zeros(5000 * STEP, np.int16)
    codes[::601] = 40
    assert Detector(LINK, dimensions(LINK), Settings.for_link(LINK).preamble).push(codes)[1] == []


def test_silence_gives_a_zero_for_each_period_and_keeps_the_taps():
    core = core_for()
    core.push(signal(LINK, 25_000, cutoff=0.5, lead=3000))
    before = core.taps
    symbols = core.push(np.zeros(8000 * STEP, np.int16))
    delay = core.size.latency_words // core.size.symbol_words
    assert not core.locked
    assert len(symbols) == pytest.approx(8000, abs=32)
    assert symbols["locked"][:delay].all()
    assert not any(symbols[name][delay + 100 :].any() for name in ("locked", "i", "q", "label"))
    assert np.linalg.norm(core.taps - before) < 0.02 * np.linalg.norm(before)


def test_new_taps_are_in_use_within_50_microseconds():
    assert dimensions(LINK).prediction_clocks * LANES / LINK.sample_rate_hz < 50e-6


def test_a_preamble_is_decoded_within_100_microseconds():
    assert dimensions(LINK).latency_words * LANES / LINK.sample_rate_hz < 100e-6


def test_settings_survive_the_registers():
    written = Settings.for_link(LINK.with_qam(64), Mode.BLIND)
    read = Settings.from_registers(written.mode, written.qam_code, written.preamble_word)
    assert (read.qam, read.mode, read.preamble.tolist()) == (64, Mode.BLIND, written.preamble.tolist())
