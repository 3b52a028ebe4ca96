import numpy as np
import pytest

import dmf
from dmf.link.qam import random_symbols
from dmf_host.daq3 import dac_codes
from dmf_host.integrity import HEAD_SAMPLES, find_defect


def heard(link, waveform, samples, seed=0, cutoff=0.5, esn0_db=20):
    simulator = dmf.Simulator(link, dmf.band_limit(link, cutoff), esn0_db, seed=seed)
    return np.rint(300 * simulator.send(waveform, samples)).astype(np.int16)


@pytest.mark.parametrize("seed", range(60))
def test_a_sound_capture_is_never_called_broken(seed):
    rng = np.random.default_rng(seed)
    link = dmf.LinkConfig(qam=int(rng.choice([4, 16, 64])))
    waveform = dmf.modulate(link, random_symbols(link, int(2 ** rng.uniform(7, 12)), rng))
    samples = int(max(len(waveform) * 2 ** rng.uniform(-2, 2), 3000))
    capture = heard(link, waveform, samples, seed, rng.uniform(0.4, 1), rng.uniform(3, 40))
    assert find_defect(dac_codes(waveform), rng.choice([-1, 1]) * capture + 100) is None


@pytest.mark.parametrize("lost", [8, 128, 1000, 4096])
@pytest.mark.parametrize("place", [0.06, 0.5, 0.9])
def test_missing_samples_are_found(link, waveform, lost, place):
    capture = heard(link, waveform, 2 * len(waveform))
    gap = int(place * len(capture))
    assert "overflowed" in find_defect(dac_codes(waveform), np.delete(capture, slice(gap, gap + lost)))


def test_another_payload_after_the_same_preamble_is_stale(link, waveform):
    symbols = dmf.frame_symbols(link).copy()
    symbols[64:] = random_symbols(link, len(symbols) - 64, np.random.default_rng(0))
    capture = heard(link, dmf.modulate(link, symbols), 2 * len(waveform))
    assert "stale" in find_defect(dac_codes(waveform), capture)


def test_a_capture_that_comes_twice_is_stale(link, waveform):
    capture = heard(link, waveform, len(waveform))
    assert "repeats" in find_defect(dac_codes(waveform), capture, capture[:HEAD_SAMPLES])


def test_a_constant_capture_is_dead(waveform):
    assert "dead" in find_defect(dac_codes(waveform), np.full(50_000, 3, np.int16))


def test_a_tone_or_a_burst_may_be_sent(link, waveform):
    tone = np.sin(2 * np.pi * 40 * np.arange(1000) / 1000)
    burst = waveform * (np.arange(len(waveform)) < len(waveform) // 2)
    for sent in (tone, burst, np.zeros(64)):
        assert find_defect(dac_codes(sent), heard(link, sent, 100_000)) is None
