"""Links whose clock, level, transmitter or light source is not ideal."""

import numpy as np
import pytest
from scipy import signal

from tests.bench import DAQ3_HZ, PAPER, evm, paper_capture, square_qam
from tests.receivers import TRACKING, receiver
from tests.upsets import LEAD, STEP, Loop, delayed, wrong_bits, wrong_shares


@pytest.mark.parametrize("name", TRACKING)
def test_a_wandering_clock_is_followed(name):
    rng = np.random.default_rng(0)
    loop = Loop.random(rng, 16, 10_000, 3, 0.95)
    lateness = STEP / 4 * np.sin(2 * np.pi * np.arange(len(loop.wave)) / STEP / 20_000)
    result = receiver(name, 16).receive(PAPER.noisy(delayed(loop.wave, lateness), 26, rng), loop.frame[:64])
    assert wrong_shares(result.symbols, loop.sent, 16).sum() == 0


@pytest.mark.parametrize("seed", range(24))
def test_timing_never_freezes_in_a_noisy_eye(seed):
    capture, sent = paper_capture(seed, 16, 0.9, 13, count=20_000, ppm=20)
    result = receiver("dmf", 16).receive(capture, sent[:64])
    assert wrong_shares(result.symbols[: len(sent)], sent, 16)[-5000:].mean() < 0.03  # theory gives 0.017
    assert result.clock_ppm == pytest.approx(20, abs=3)


@pytest.mark.parametrize(("name", "limit"), [("dmf", 1.05), ("rls", 1.15), ("lms", 1.6)])
@pytest.mark.parametrize("q_gain", [0.9j, 0.2 + 0.7j, 0.4j, 0.5 + 0.5j])
def test_unequal_i_and_q_cost_no_more_than_they_cost_the_oracle(name, limit, q_gain):
    rng = np.random.default_rng(1)
    frame = square_qam(16, 10_000, rng)
    capture = PAPER.noisy(Loop.of(frame, 10_000, 0.6, shape=lambda s: s.real + q_gain * s.imag).wave, 34, rng)
    result = receiver(name, 16).receive(capture, frame[:64])
    assert evm(result.symbols, frame) < limit * PAPER.oracle_evm(capture, frame, LEAD)


@pytest.mark.parametrize("name", TRACKING)
@pytest.mark.parametrize("q_gain", [0.1j, 0.01j, 0])
def test_a_transmitter_with_hardly_any_q_gives_true_figures_or_a_refusal(name, q_gain):
    rng = np.random.default_rng(2)
    frame = square_qam(16, 5000, rng)
    loop = Loop.of(frame, 4900, 0.7, shape=lambda s: s.real + q_gain * s.imag)
    result = receiver(name, 16).receive(PAPER.noisy(loop.wave, 30, rng), frame)
    assert np.isfinite(result.symbols).all()
    assert np.isfinite(result.evm_percent)
    assert result.ber == pytest.approx(wrong_bits(result, frame, 16)[64:].mean(), abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("told", [64, 10_000])
def test_a_slow_distorting_led_is_decoded_as_well_as_rls_does(seed, told):
    rng = np.random.default_rng(seed)
    symbols = square_qam(16, 10_120, rng)
    wave = signal.lfilter(*signal.butter(1, 20e6, fs=DAQ3_HZ), PAPER.send(symbols))
    wave /= wave.std()
    capture, sent = PAPER.noisy(wave - 0.11 * wave**2, 30, rng), symbols[100:-20]
    ours, rls = (receiver(name, 16).receive(capture, sent[:told]).symbols[:10_000] for name in ("dmf", "rls"))
    assert evm(ours, sent) < 1.03 * evm(rls, sent)
    assert wrong_shares(ours, sent, 16).mean() < 5e-3


@pytest.mark.parametrize("name", ["lms", "rls"])
def test_the_baselines_follow_a_swinging_gain(name):
    capture, sent = paper_capture(3, 16, 0.7, 30, count=60_000)
    capture *= 1 + 0.3 * np.sin(2 * np.pi * 1e3 * np.arange(len(capture)) / DAQ3_HZ)
    ours, theirs = (
        evm(receiver(each, 16).receive(capture, sent[:64]).symbols, sent) for each in ("dmf", name)
    )
    assert theirs < 1.1 * ours < 4.4
