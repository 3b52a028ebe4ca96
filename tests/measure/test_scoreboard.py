import numpy as np
import pytest
from dmf.receive.known import Known
from dmf.receive.scoreboard import Scoreboard

import dmf
from dmf.link.qam import random_symbols
from dmf.measure.quality import bit_errors, estimated_ber, evm_percent

LINK = dmf.LinkConfig()
FRAME, OTHER = (random_symbols(LINK, 1000, np.random.default_rng(seed)) for seed in (0, 1))


def score(symbols, pieces=7):
    board = Scoreboard(LINK, Known(FRAME, 64))
    for piece in np.array_split(symbols.astype(np.complex64), pieces):
        board.add(piece)
    return board.score()


@pytest.mark.parametrize("pieces", [1, 7, 300])
def test_each_wrong_bit_counts_once_and_training_symbols_never(pieces):
    symbols = np.tile(FRAME, 3)
    symbols[[10, 1010]] *= -1
    symbols[[500, 1100, 2999]] *= [-1, 1j, -1j]
    symbols[2500:2510] = 0
    result = score(symbols, pieces)
    assert (result.bit_errors, result.bits, result.lost_symbols) == (4, 2 * (3 * 936 - 10), 10)


def test_what_follows_the_known_symbols_is_scored_only_if_it_repeats_them():
    result = score(np.concatenate([FRAME, FRAME[:64], OTHER]))
    assert (result.bit_errors, result.bits) == (0, 2 * 936)


@pytest.mark.parametrize(("qam", "snr_db"), [(4, 8), (16, 15), (32, 18), (64, 21)])
def test_the_estimated_ber_matches_a_count_in_gaussian_noise(qam, snr_db):
    link, rng = LINK.with_qam(qam), np.random.default_rng(qam)
    sent = random_symbols(link, 100_000, rng)
    got = sent + rng.normal(0, 10 ** (-snr_db / 20) / 2**0.5, 200_000).view(complex)
    counted = bit_errors(link, got, sent) / len(sent) / link.bits_per_symbol
    assert estimated_ber(link, evm_percent(3j * got, sent)) == pytest.approx(counted, rel=0.12)
