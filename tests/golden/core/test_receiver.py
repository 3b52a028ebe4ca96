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
from sim.core.signals import noise, signal

LINK = LinkConfig(qam=16)
STEP = LINK.samples_per_symbol


def core_for(link=LINK, mode=Mode.ADAPTIVE):
    return Core(link, packaged_model("dmf"), Settings.for_link(link, mode))


def wrong_labels(link, symbols):
    return np.count_nonzero(symbols["label"] != frame_labels(link)[symbols["position"]])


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
    symbols = core.push(signal(LINK, 5000, lead=900, rms=rms, dc=dc, ppm=-50))
    first = np.flatnonzero(symbols["position"] == 0)[0]
    assert wrong_labels(LINK, symbols[first + 8 :]) == 0
    assert core.locked
    assert evm_percent(core.error_power, 16) < 7
    assert clock_ppm(LINK, core.clock_rate) == pytest.approx(-50, abs=10)


def test_only_the_prediction_opens_a_closed_eye():
    codes = signal(LINK, 16_000, lead=3000, cutoff=0.5)
    matched, adaptive = core_for(mode=Mode.MATCHED), core_for()
    assert not matched.push(codes)["locked"].any()
    assert wrong_labels(LINK, adaptive.push(codes)[-2000:]) == 0
    assert adaptive.tap_source == Source.PREDICTED
    assert np.array_equal(adaptive.features, block_features(LINK, codes))


def test_noise_and_the_edges_of_a_signal_are_no_preamble():
    payload = signal(LINK, 400, lead=5000)
    bursts = [part for rms in (0, 3, 10, 30, 100, 300) * 8 for part in (noise(LINK, 4500, rms, rms), payload)]
    assert len(core_for().push(np.concatenate([*bursts, noise(LINK, 100_000, 500)]))) == 0


def test_the_odd_code_in_a_silence_is_no_preamble():
    codes = np.zeros(5000 * STEP, np.int16)
    codes[::601] = 40
    assert Detector(LINK, dimensions(LINK), Settings.for_link(LINK).preamble).push(codes)[1] == []


def test_silence_ends_the_stream_and_keeps_the_taps():
    core = core_for()
    core.push(signal(LINK, 25_000, cutoff=0.5, lead=3000))
    before = core.taps
    core.push(np.zeros(3000 * STEP, np.int16))
    assert not core.locked
    assert len(core.push(np.zeros(3000 * STEP, np.int16))) == 0
    assert np.linalg.norm(core.taps - before) < 0.02 * np.linalg.norm(before)


def test_new_taps_are_in_use_within_50_microseconds():
    assert dimensions(LINK).prediction_clocks * LANES / LINK.sample_rate_hz < 50e-6


def test_settings_survive_the_registers():
    written = Settings.for_link(LINK.with_qam(64), Mode.BLIND)
    read = Settings.from_registers(written.mode, written.qam_code, written.preamble_word)
    assert (read.qam, read.mode, read.preamble.tolist()) == (64, Mode.BLIND, written.preamble.tolist())
