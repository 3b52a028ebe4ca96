import numpy as np
import pytest

import dmf
from dmf.detect.detector import Detector
from dmf.link.known import Known
from dmf.link.qam import random_symbols
from dmf.measure import scoreboard
from dmf.measure.estimate import estimated_ber
from dmf.measure.framing import Framing
from dmf.measure.quality import bit_errors, evm_percent
from dmf.measure.scoreboard import Scoreboard

LINK = dmf.LinkConfig()
FRAME, OTHER = (random_symbols(LINK, 1000, np.random.default_rng(seed)) for seed in (0, 1))


def framing(count, starts, idle=()):
    return Framing(count, np.array(starts), np.reshape(idle, (-1, 2)).astype(int))


def score(link, known, symbols, frames):
    return scoreboard.score(link, known, Detector(link, known).slice(symbols, frames.frame_starts), frames)


def in_pieces(symbols, starts, pieces, known):
    board, detector, row = Scoreboard(LINK, known), Detector(LINK, known), 0
    for piece in np.array_split(symbols, pieces):
        frame = np.searchsorted(starts, row, "right") - 1
        own = np.array([start for start in starts[frame:] if start < row + len(piece)])
        board.add(row, detector.slice(piece, own - row), frame, own)
        row += len(piece)
    return board.score(framing(len(symbols), starts))


@pytest.mark.parametrize("pieces", [1, 7, 300])
def test_each_wrong_bit_counts_once_each_lost_one_a_half_and_training_symbols_never(pieces):
    symbols = np.tile(FRAME, 3)
    symbols[[10, 1010]] *= -1
    symbols[[500, 1100, 2999]] *= [-1, 1j, -1j]
    symbols[2500:2510] = symbols[2003] = 0
    result = in_pieces(symbols, [0, 1000, 2000], pieces, Known(FRAME, 64))
    assert (result.bit_errors, result.bits, result.lost_symbols) == (4, 2 * (3 * 936 - 10), 11)
    assert result.ber == pytest.approx((4 + 10) / (2 * 3 * 936))
    assert result.frames["ber"] == pytest.approx(np.array([2, 1, 11]) / (2 * 936))
    assert result.frames["lost_share"] == pytest.approx([0, 0, 10 / 936])


def test_a_later_frame_is_counted_only_if_it_repeats_the_known_payload():
    result = score(LINK, Known(FRAME, 64), np.r_[FRAME, FRAME[:64], OTHER], framing(2064, [0, 1000]))
    assert (result.bit_errors, result.bits, result.payload_repeats) == (0, 2 * 936, False)


def test_a_shifted_frame_is_errors_and_is_not_realigned():
    symbols = np.r_[FRAME, FRAME[:64], FRAME[65:], FRAME[:1], FRAME]
    result = score(LINK, Known(FRAME, 64), symbols, framing(3000, [0, 1000, 2000]))
    assert result.frames["ber"] == pytest.approx([0, 0.5, 0], abs=0.05)


def test_idle_rows_change_no_figure():
    symbols, frames = (
        np.r_[FRAME, np.zeros(500), FRAME, np.zeros(70)],
        framing(2570, [0, 1500], [1000, 1500, 2500, 2570]),
    )
    result = score(LINK, Known(FRAME, 64), symbols, frames)
    assert (result.ber, result.lost_symbols, result.idle_symbols, result.bits) == (0, 0, 570, 4 * 936)
    np.testing.assert_allclose(frames.sent(Known(FRAME, 64), True), symbols, atol=1e-6)


@pytest.mark.parametrize(("qam", "snr_db"), [(4, 8), (16, 15), (32, 18), (64, 21), (16, 12), (64, 25)])
def test_the_estimated_ber_matches_a_count_in_gaussian_noise(qam, snr_db):
    link, rng = LINK.with_qam(qam), np.random.default_rng(qam)
    sent = random_symbols(link, 1_000_000, rng)
    got = sent + rng.normal(0, 10 ** (-snr_db / 20) / 2**0.5, 2 * len(sent)).view(complex)
    counted, known = bit_errors(link, got, sent) / len(sent) / link.bits_per_symbol, Known(sent[:64], 64)
    assert estimated_ber(link, known, [evm_percent(3j * got, sent)])[0] == pytest.approx(counted, rel=0.15)
    assert score(link, known, got, framing(len(got), [0])).ber == pytest.approx(counted, rel=0.3)


def test_the_estimate_sees_errors_that_gather_in_a_fade():
    link, rng = LINK.with_qam(16), np.random.default_rng(0)
    sent = random_symbols(link, 50_000, rng)
    sizes = 0.03 + 0.15 * np.exp(-(((np.arange(len(sent)) - 20_000) / 1000) ** 2))
    got = sent + sizes * rng.normal(size=2 * len(sent)).view(complex)
    result = score(link, Known(sent[:64], 64), got, framing(len(got), [0]))
    assert result.ber == pytest.approx(bit_errors(link, got, sent) / len(sent) / 4, rel=0.4)
