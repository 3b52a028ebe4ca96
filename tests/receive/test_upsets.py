"""Whatever happens on the link, row k is period k, and the figures are those of the output."""

import numpy as np
import pytest

from tests import upsets
from tests.bench import PAPER
from tests.receivers import SOFTWARE, receiver
from tests.upsets import UPSETS, Loop, wrong_bits, wrong_shares

FRAME = 5000
EVERY = [*SOFTWARE, "dmf-fixed"]


def payload_shares(result, loop, qam):
    shares = wrong_bits(result, np.resize(loop.frame, len(result.symbols)), qam)
    return shares[np.arange(len(shares)) % FRAME >= 64]


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("seed", range(4))
def test_a_random_mix_leaves_the_rows_in_place_and_the_ber_true(name, seed):
    rng = np.random.default_rng([seed, EVERY.index(name)])
    loop = Loop.random(rng, 4, FRAME, 6, 0.8)
    wave = loop.wave.copy()
    for upset in rng.choice([each for each in UPSETS if each is not upsets.wander], rng.integers(1, 5)):
        upset(wave, rng.integers(FRAME // 2, 3.5 * FRAME), rng)
    result = receiver(name).receive(PAPER.noisy(wave, 25, rng), loop.frame)
    shares = payload_shares(result, loop, 4)
    assert abs(len(result.symbols) - len(loop.sent) + 8) <= 8
    assert list(result.frame_starts[:6]) == list(range(0, 6 * FRAME, FRAME))
    assert result.idle_symbols <= 8
    assert result.ber == pytest.approx(shares.mean(), rel=0.01, abs=2e-4)
    assert shares[-FRAME // 2 : -20].mean() < 0.1  # a shift by any number of rows would make it a half


@pytest.mark.parametrize("upset", UPSETS, ids=lambda upset: upset.__name__)
@pytest.mark.parametrize(("qam", "cutoff", "esn0_db", "ppm"), [(4, 0.5, 25, -80), (16, 0.7, 28, 20)])
def test_one_upset_costs_little_more_than_it_lasts(upset, qam, cutoff, esn0_db, ppm):
    rng = np.random.default_rng([qam, UPSETS.index(upset)])
    loop = Loop.random(rng, qam, FRAME, 4, cutoff, ppm)
    wave = loop.wave.copy()
    allowed = upset(wave, 7000, rng)
    result = receiver("dmf", qam).receive(PAPER.noisy(wave, esn0_db, rng), loop.frame[:64])
    assert np.count_nonzero(payload_shares(result, loop, qam)) <= allowed + 10
    assert list(result.frame_starts[:4]) == list(range(0, 4 * FRAME, FRAME))


@pytest.mark.parametrize("name", SOFTWARE)
def test_lost_symbols_count_as_half_wrong_in_the_whole_and_in_their_frame(name):
    rng = np.random.default_rng(5)
    loop = Loop.random(rng, 4, FRAME, 4, 0.8)
    wave = loop.wave.copy()
    wave[upsets.rows(6000, 3000)] = 0
    capture = PAPER.noisy(wave, 25, rng)
    for known in (loop.frame, loop.frame[:64]):
        result = receiver(name).receive(capture, known)
        assert result.lost_symbols == pytest.approx(3000, abs=30)
        assert result.lost_symbols == np.count_nonzero(result.symbols == 0)
        assert result.ber_in_lock < 1e-3
        assert result.ber == pytest.approx(0.5 * 3000 / (4 * (FRAME - 64)), rel=0.02)
        assert result.frames["ber"][:4] == pytest.approx([0, 0.5 * 3000 / (FRAME - 64), 0, 0], abs=0.005)


@pytest.mark.parametrize("name", SOFTWARE)
def test_a_signal_that_ends_early_is_marked_and_its_silence_is_not_scored(name):
    rng = np.random.default_rng(6)
    loop = Loop.random(rng, 4, FRAME, 4, 0.8)
    wave = loop.wave.copy()
    wave[upsets.rows(7000)] = 0
    result = receiver(name).receive(PAPER.noisy(wave, 25, rng), loop.frame)
    assert result.signal_ends_early
    assert "ends early" in result.summary()
    assert result.idle_spans[-1, 0] == pytest.approx(7000, abs=8)
    assert result.ber < 1e-3


@pytest.mark.parametrize("name", SOFTWARE)
@pytest.mark.parametrize("gap", [3, 100, 2500.4])
@pytest.mark.parametrize("told", [64, 2000])
def test_bursts_are_each_scored_and_the_time_between_them_is_idle(name, gap, told):
    rng = np.random.default_rng(7)
    frame = upsets.square_qam(4, 2000, rng)
    burst = PAPER.limited(PAPER.send(np.r_[np.zeros(20), frame, np.zeros(20)]), 0.8)
    wave = np.zeros(24 * (3 * (2000 + round(gap)) + 600))
    for number in range(3):
        wave[round(24 * number * (2000 + gap)) :][: len(burst)] += burst
    result = receiver(name).receive(PAPER.noisy(wave, 25, rng), frame[:told])
    starts = [round(number * (2000 + gap)) for number in range(3)]
    assert list(result.frame_starts) == starts
    assert all(wrong_shares(result.symbols[start:][:1996], frame, 4).sum() == 0 for start in starts)
    assert result.ber < 1e-3
    if told > 64:
        assert (result.bits, result.ber, result.signal_ends_early) == (2 * 3 * (2000 - 64), 0, False)
        seen = starts if gap > 8 else starts[-1:]  # lock rides through a gap that is shorter than a pulse
        assert result.idle_spans[:, 0].tolist() == [start + 2000 for start in seen]
