"""The default receiver, against a transmitter and an oracle that share no code with it."""

import numpy as np
import pytest
from scipy import signal

import dmf
from tests.bench import DAQ3_HZ, PAPER, evm, paper_capture, square_qam


def receive(capture, known, qam=4, **options):
    return dmf.Receiver(dmf.LinkConfig(qam=qam), **options).receive(capture, known)


@pytest.mark.parametrize(
    ("qam", "cutoff", "esn0_db"), [(4, 0.5, 25), (4, 0.75, 15), (16, 0.5, 30), (64, 0.7, 32)]
)
@pytest.mark.parametrize(("blind", "limit"), [(False, 1.05), (True, 1.12)])
def test_reaches_the_feedback_oracle_from_a_preamble(qam, cutoff, esn0_db, blind, limit):
    capture, sent = paper_capture(1, qam, cutoff, esn0_db, count=10_000)
    result = receive(-700 * capture + 300, sent[:64], qam, blind=blind)
    assert evm(result.symbols, sent) < limit * PAPER.oracle_evm(capture, sent, 100)
    assert np.vdot(sent, result.symbols[: len(sent)]) / np.vdot(sent, sent) == pytest.approx(1, abs=0.025)
    assert np.abs(result.symbols[:6] - sent[:6]).max() < 0.04 * result.evm_percent


def test_recovers_where_the_features_cannot_see_the_channels_phase():
    capture, sent = paper_capture(2, cutoff=2, esn0_db=80)
    capture = signal.sosfilt(signal.cheby1(5, 1, 55e6, fs=DAQ3_HZ, output="sos"), capture)
    capture = PAPER.noisy(capture, 25, np.random.default_rng(0))
    assert evm(receive(capture, sent[:64]).symbols, sent) < 1.05 * PAPER.oracle_evm(capture, sent, 101)


@pytest.mark.parametrize("qam", [4, 64])
@pytest.mark.parametrize("esn0_db", [7, 12, 20, 30])
@pytest.mark.parametrize("cutoff", [0.55, 0.7, 2])
def test_is_no_worse_than_the_cmf(qam, esn0_db, cutoff):
    capture, sent = paper_capture(3, qam, cutoff, esn0_db)
    matched = receive(capture, sent, qam, kind="cmf")
    assert receive(capture, sent, qam).evm_percent < 1.02 * matched.evm_percent


def test_symbols_past_the_preamble_only_score_it():
    capture, sent = paper_capture(4)
    told_little, told_all = receive(capture, sent[:64]), receive(capture, sent)
    np.testing.assert_allclose(told_little.symbols, told_all.symbols, atol=1e-4)
    assert (told_little.evm_reference, told_little.bits) == ("decisions", 0)
    assert "estimate" in told_little.summary()
    assert (told_all.evm_reference, told_all.bits) == ("known symbols", 2 * (len(sent) - 64))
    assert "counted" in told_all.summary()


@pytest.mark.parametrize("ppm", [-270, -100, 100])
def test_tracks_a_clock_offset(ppm):
    steady, sent = paper_capture(5, 64, 0.7, 32, count=30_000)
    result = receive(paper_capture(5, 64, 0.7, 32, count=30_000, ppm=ppm)[0], sent, 64)
    assert result.evm_percent < 1.05 * PAPER.oracle_evm(steady, sent[:10_000], 100)
    assert result.bit_errors == 0
    assert result.clock_ppm == pytest.approx(ppm, abs=1)


def test_follows_slow_changes_of_gain_channel_and_dc():
    rng = np.random.default_rng(6)
    sent = square_qam(16, 60_000, rng)
    wave = PAPER.send(sent)
    blend = np.linspace(0, 1, len(wave))
    capture = PAPER.noisy((1 - blend) * PAPER.limited(wave, 0.9) + blend * PAPER.limited(wave, 0.55), 28, rng)
    result = receive(capture * 2 ** np.sin(8 * blend) + 3 * blend, sent, 16)
    assert (result.bit_errors, result.lost_symbols) == (0, 0)


@pytest.mark.parametrize("qam", [4, 64])
@pytest.mark.parametrize("level_after", [1, 0.4])
def test_resumes_after_a_blocked_beam_with_no_second_preamble(qam, level_after):
    rng = np.random.default_rng(7)
    sent = square_qam(qam, 20_000, rng)
    wave = PAPER.limited(PAPER.send(sent, ppm=50), 0.7)
    wave[24 * 7000 : 24 * 9000] = 0
    wave[24 * 9000 :] *= level_after
    result = receive(PAPER.noisy(wave, 32, rng) if level_after == 1 else wave, sent, qam)
    assert len(result.symbols) == pytest.approx(len(sent), abs=2)
    assert 1990 < result.lost_symbols < 2600
    assert not result.symbols[7010:8990].any()
    assert evm(result.symbols[9600:19_990], sent[9600:19_990]) < 5
    assert result.bit_errors < 30


@pytest.mark.parametrize("gap", [0, 6, 24 * 3 + 13, 24 * 5000 + 7])
@pytest.mark.parametrize("second_cutoff", [0.9, 0.55])
def test_decodes_every_frame_whatever_lies_between(gap, second_cutoff):
    rng = np.random.default_rng(8)
    frame = square_qam(16, 3000, rng)
    bursts = [PAPER.limited(PAPER.send(np.tile(frame, 2)), cutoff) for cutoff in (0.9, second_cutoff)]
    result = receive(PAPER.noisy(np.concatenate([bursts[0], np.zeros(gap), -bursts[1]]), 28, rng), frame, 16)
    assert result.bits >= 4 * 4 * (3000 - 70)
    assert result.bit_errors == 0


@pytest.mark.parametrize("shift", [6, 12, 24, 1001])
def test_a_splice_is_put_right_at_the_next_preamble(shift):
    rng = np.random.default_rng(9)
    frame = square_qam(4, 3000, rng)
    capture = PAPER.noisy(PAPER.limited(PAPER.send(np.tile(frame, 30)), 0.8), 25, rng)
    symbols = receive(np.delete(capture, slice(24 * 4000, 24 * 4000 + shift)), frame).symbols
    first = 87_000 - round(shift / 24)
    assert min(np.abs(symbols[at:][:2990] - frame[:2990]).max() for at in (first - 1, first, first + 1)) < 0.3


def test_a_burst_ends_without_spoiling_the_score():
    rng = np.random.default_rng(10)
    sent = square_qam(4, 1500, rng)
    for silence in (0, 24 * 30, 24 * 200, 24 * 3000):
        capture = PAPER.noisy(np.pad(PAPER.limited(PAPER.send(sent), 0.7), (0, silence)), 25, rng)
        result = receive(capture, sent[:64])
        assert np.abs(result.symbols[:1500] - sent).max() < 0.3
        assert result.evm_percent < 7.5


def test_a_4_qam_preamble_may_lead_a_64_qam_payload():
    rng = np.random.default_rng(11)
    for size in (0.7, 1, 1.5):
        sent = np.concatenate([size * square_qam(4, 64, rng), square_qam(64, 3000, rng)])
        capture = PAPER.noisy(PAPER.limited(PAPER.send(sent), 0.75), 32, rng)
        assert np.abs(receive(capture, sent[:64], 64).symbols[64:3064] - sent[64:]).max() < 0.14


def test_a_noiseless_capture_decodes():
    link = dmf.LinkConfig(qam=256)
    result = dmf.Receiver(link).receive(np.tile(dmf.modulate(link, dmf.frame_symbols(link)), 3))
    assert (result.bit_errors, result.lost_symbols) == (0, 0)
    assert result.evm_percent < 1


@pytest.mark.parametrize("kind", ["dmf", "cmf", "rls"])
@pytest.mark.parametrize(("qam", "cutoff"), [(4, 0.9), (4, 0.65), (16, 0.8)])
def test_a_rough_copy_of_the_preamble_in_the_payload_is_passed_over(kind, qam, cutoff):
    rng = np.random.default_rng(12)
    symbols = square_qam(qam, 9000, rng)
    symbols[500:564] = symbols[6000:6064] * np.where(rng.random(64) < 0.3, 1j, 1)
    capture = PAPER.noisy(PAPER.limited(PAPER.send(symbols), cutoff), 28, rng)
    assert receive(capture, symbols[6000:6064], qam, kind=kind).start_sample == pytest.approx(
        24 * 6000, abs=80
    )


@pytest.mark.parametrize("blind", [False, True])
def test_one_wrong_decision_starts_no_lasting_burst(blind):
    capture, sent = paper_capture(13, 64, 0.5, 36, count=30_000)
    capture[24 * 3000 :: 24 * 1000] += 4
    result = receive(capture, sent, 64, blind=blind)
    assert result.lost_symbols == 0
    assert result.bit_errors < 100


@pytest.mark.parametrize("seed", range(3))
def test_a_burst_ends_even_if_the_feedback_is_twice_the_symbol(seed):
    rng = np.random.default_rng(seed)
    sent = square_qam(64, 20_120, rng)
    wave = PAPER.send(np.convolve(sent, [1, 1.75, 0.8])[: len(sent)] / 2)
    capture = PAPER.noisy(wave, 42, rng)
    capture[24 * 3000 :: 24 * 2000] += 3
    result = receive(capture, sent[100:-20], 64)
    assert np.abs(result.feedback_taps).max() > 1.5
    assert (result.lost_symbols, result.ber < 1.5e-3) == (0, True)
