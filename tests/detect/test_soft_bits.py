"""Sequence detection, LLRs and GMI, through the whole receiver."""

import numpy as np
import pytest

import dmf
from dmf.link.qam import constellation
from dmf.measure.bounds import flat_gmi, matched_filter_esn0_db
from tests.bench import PAPER, paper_capture
from tests.receive.test_payloads import shaped
from tests.receivers import SOFTWARE, receiver
from tests.upsets import Loop, gray_bits, rows


def lacking_bits(llrs, sent_bits):
    return np.logaddexp(0, (2.0 * sent_bits - 1) * llrs).sum(axis=1).mean() / np.log(2)


def test_theory_has_its_textbook_values():
    link = dmf.LinkConfig()
    assert flat_gmi(link, 0.19) == pytest.approx(1, abs=2e-3)  # the binary-input limit at rate 1/2
    assert flat_gmi(link.with_qam(64), 40) == pytest.approx(6)
    assert matched_filter_esn0_db(link, np.ones(1), 1e-3) == pytest.approx(9.80, abs=0.01)
    assert matched_filter_esn0_db(link, np.array([0.5]), 1e-3) == pytest.approx(15.82, abs=0.01)


@pytest.mark.parametrize(
    ("qam", "cutoff", "esn0_db", "most"),
    [(4, 0.5, 15.5, 1.5e-3), (16, 0.5, 23, 3.3e-3), (64, 0.6, 25.5, 2e-3)],
)
def test_bits_beat_the_slicer_and_their_llrs_need_no_rescaling(qam, cutoff, esn0_db, most):
    capture, sent = paper_capture(0, qam, cutoff, esn0_db, count=60_000, ppm=20)
    result, true = receiver("dmf", qam).receive(capture, sent[:64]), gray_bits(sent, qam)[64:]
    bits, llrs = result.decided_bits()[64:60_000], result.llrs()[64:60_000]
    ber = np.mean(bits != true)
    assert ber < min(most, 0.5 * np.mean(gray_bits(result.symbols[64:60_000], qam) != true))
    np.testing.assert_array_equal(llrs < 0, bits)
    assert lacking_bits(llrs, true) < 1.02 * min(lacking_bits(scale * llrs, true) for scale in (0.8, 1.25))
    assert result.ber == pytest.approx(ber, rel=0.3)
    assert result.gmi == pytest.approx(true.shape[1] - lacking_bits(llrs, true), abs=0.01)


@pytest.mark.parametrize(("qam", "esn0_db"), [(4, 7), (8, 12), (16, 13), (32, 16), (64, 20), (256, 26)])
def test_the_gmi_of_a_flat_channel_is_that_of_theory(qam, esn0_db):
    link = dmf.LinkConfig(qam=qam, span_symbols=16)
    loop = dmf.modulate(link, dmf.frame_symbols(link))
    result = dmf.Receiver(link).receive(dmf.Simulator(link, esn0_db=esn0_db).send(loop, 21 * len(loop), -500))
    assert result.gmi == pytest.approx(flat_gmi(link, esn0_db), abs=0.01)
    assert result.ngmi == pytest.approx(result.gmi / link.bits_per_symbol)


@pytest.mark.parametrize("told", [64, 4000])
def test_shaped_symbols_get_their_prior(told):
    frame, points = shaped(np.random.default_rng(0), 64, 0.05), constellation(dmf.LinkConfig(qam=64))
    loop, shares = Loop.of(frame, 120_000, 1.5), np.exp(-0.05 * 42 * np.abs(points) ** 2)
    result = receiver("dmf", 64).receive(PAPER.noisy(loop.wave, 20, np.random.default_rng(1)), frame[:told])
    entropy = -(shares / shares.sum()) @ np.log2(shares / shares.sum())
    gmi = flat_gmi(result.link, 20, shares / shares.sum())
    assert result.gmi == pytest.approx(gmi, abs=0.05)
    assert result.ngmi == pytest.approx(1 - (entropy - gmi) / 6, abs=0.003)


@pytest.mark.parametrize("name", [*SOFTWARE, "dmf-fixed"])
def test_every_receivers_gmi_is_that_of_its_llrs_with_lost_rows_at_zero(name):
    rng = np.random.default_rng(2)
    loop = Loop.random(rng, 4, 4000, 3, 0.9)
    wave = loop.wave.copy()
    wave[rows(5000, 1000)] = 0
    result = receiver(name).receive(PAPER.noisy(wave, 11, rng), loop.frame)
    llrs, is_payload = result.llrs(), np.arange(result.symbol_count) % 4000 >= 64
    assert not llrs[result.symbols == 0].any()
    assert result.gmi == pytest.approx(
        2 - lacking_bits(llrs[is_payload], gray_bits(result.sent(), 4)[is_payload]), abs=1e-3
    )


@pytest.mark.parametrize(("qam", "esn0_db"), [(4, 13), (16, 21), (64, 28)])
def test_feedback_is_kept_down_to_the_limit_of_soft_decoding(qam, esn0_db):
    capture, sent = paper_capture(2, qam, 0.5, esn0_db, count=20_000)
    assert receiver("dmf", qam).receive(capture, sent).ber < 0.03  # a linear filter gives 0.09 to 0.18
