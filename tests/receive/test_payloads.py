"""Payloads and preambles as users really send them."""

import numpy as np
import pytest
from scipy import signal

import dmf
from tests.bench import PAPER, square_qam
from tests.receivers import SOFTWARE, receiver
from tests.upsets import Loop, gray_bits, wrong_shares


def heard(frame, count, cutoff=0.95, esn0_db=36):
    loop = Loop.of(frame, count, cutoff)
    return PAPER.noisy(loop.wave, esn0_db, np.random.default_rng(0)), loop.sent


@pytest.mark.parametrize("name", SOFTWARE)
@pytest.mark.parametrize(("order", "length"), [(7, 4096), (9, 4096), (11, 4096), (13, 16_384)])
def test_a_prbs_that_fills_a_loop_is_scored_from_the_loops_start(name, order, length):
    labels = np.resize(signal.max_len_seq(order)[0], 4 * length).reshape(-1, 2, 2) @ [2, 1]
    frame = np.array([-3, -1, 3, 1])[labels] @ [1, 1j] / np.sqrt(10)
    capture, _ = heard(np.roll(frame, -length // 3), 2 * length)
    result = receiver(name, 16).receive(capture, frame)
    assert result.ber == 0
    assert result.symbol_count == pytest.approx(4 * length / 3, abs=20)
    assert not any("flipped" in note for note in result.notes)


def shaped(rng, qam, strength):
    levels = np.arange(1 - qam**0.5, qam**0.5, 2)
    odds = np.exp(-strength * levels**2)
    return rng.choice(levels, (4000, 2), p=odds / odds.sum()) @ [1, 1j] / np.sqrt(2 * (qam - 1) / 3)


def unscrambled(rng, qam, pattern):
    frame = square_qam(qam, 4000, rng)
    frame[64:1500] = np.resize(frame[np.argsort(np.abs(frame))[pattern]], 1500 - 64)
    return frame


@pytest.mark.parametrize("name", [name for name in SOFTWARE if name != "dmf-blind"])
@pytest.mark.parametrize("told", [64, 4000])
@pytest.mark.parametrize(
    ("make", "qam", "setting"),
    [
        (shaped, 64, 0.028),
        (shaped, 64, 0.07),
        (shaped, 16, 0.2),
        (unscrambled, 16, [-1]),
        (unscrambled, 16, [0]),
        (unscrambled, 16, [0, -1, 2000]),
    ],
)
def test_shaped_and_unscrambled_payloads_decode(name, told, make, qam, setting):
    frame = make(np.random.default_rng(1), qam, setting)
    capture, sent = heard(frame, 8000)
    result = receiver(name, qam).receive(capture, frame[:told])
    assert np.count_nonzero(wrong_shares(result.symbols, sent, qam)) <= 2


def test_the_network_alone_cannot_read_a_payload_unlike_its_lessons_and_says_so():
    frame = shaped(np.random.default_rng(1), 64, 0.07)
    capture, sent = heard(frame, 8000)
    result = receiver("dmf-blind", 64).receive(capture, frame)
    assert result.ber == pytest.approx(wrong_shares(result.symbols, sent, 64).mean(), rel=0.02)
    assert "The predicted taps did not open the eye." in result.notes


@pytest.mark.parametrize("name", [*SOFTWARE, "dmf-fixed"])
@pytest.mark.parametrize("qam", [16, 64])
def test_dmfs_own_preamble_serves_as_the_known_symbols(name, qam):
    frame = dmf.frame_symbols(dmf.LinkConfig(qam=qam))
    capture, sent = heard(frame, 12_000)
    result = receiver(name, qam).receive(capture, frame[:64])
    assert wrong_shares(result.symbols, sent, qam)[64:].sum() == 0


@pytest.mark.parametrize("mapping", ["gray", "binary", "matlab", "matlab-binary"])
def test_bits_are_those_of_the_mapping_that_was_given(mapping):
    labels = np.random.default_rng(2).integers(16, size=6000)
    places = np.c_[labels >> 2, labels & 3]
    places = places if "binary" in mapping else np.array([0, 1, 3, 2])[places]
    frame = (2 * places - 3) @ [1, -1j if "matlab" in mapping else 1j] / np.sqrt(10)
    result = receiver("dmf", 16).receive(heard(frame, 5900, esn0_db=15)[0], frame, mapping=mapping)
    sent_bits = (labels[:, None] >> np.arange(4)[::-1] & 1)[64 : result.symbol_count]
    assert result.bit_errors == np.count_nonzero(result.decided_bits()[64:] != sent_bits) > 50
    gray_errors = np.count_nonzero(
        (gray_bits(result.symbols, 16) != gray_bits(frame, 16)[: result.symbol_count])[64:]
    )
    assert (result.bit_errors > 1.15 * gray_errors) == ("binary" in mapping)
