"""A user's own receiver, and the number of feedback taps."""

import numpy as np
import pytest

import dmf
from tests import upsets
from tests.bench import PAPER, Band, evm, paper_capture
from tests.receivers import Counting, matched
from tests.upsets import Loop


@pytest.mark.parametrize(
    "band", [PAPER, Band(flipped=True), Band(running=True), Band(flipped=True, running=True)]
)
@pytest.mark.parametrize("rate_hz", [None, 2.5e9])
def test_a_plain_function_needs_no_sync_of_its_own(band, rate_hz):
    band = Band(**vars(band) | {"rate_hz": rate_hz or band.rate_hz})
    capture, sent = paper_capture(0, 16, 1.2, 30, count=30_000, ppm=60, band=band)
    result = dmf.Receiver(dmf.LinkConfig(qam=16), matched).receive(3.3 - 0.01 * capture, sent, rate_hz)
    assert (result.receiver, result.ber, result.lost_symbols) == ("matched", 0, 0)
    assert result.evm_percent == pytest.approx(evm(result.symbols, sent), rel=1e-3)
    assert result.evm_percent < 3.6  # the noise alone gives 3.2
    assert result.clock_ppm == pytest.approx(60, abs=1)


def test_a_class_is_made_for_each_lock_and_sees_each_row_in_lock_once():
    rng = np.random.default_rng(1)
    loop = Loop.random(rng, 4, 4000, 4, 0.9)
    wave = loop.wave.copy()
    wave[upsets.rows(6000)] = 0.5 * upsets.delayed(wave, 40)[upsets.rows(6000)]
    Counting.made.clear()
    result = dmf.Receiver(kind="tests.receivers:Counting").receive(PAPER.noisy(wave, 25, rng), loop.frame)
    assert len(Counting.made) == 2
    assert sum(each.symbols for each in Counting.made) == np.count_nonzero(result.symbols)
    assert result.ber_in_lock < 1e-3


def test_it_is_told_no_more_than_the_training_symbols():
    capture, sent = paper_capture(2)
    told = []

    def curious(batch, training):
        told.extend([len(batch.known), len(training.known)])
        return matched(batch, training)

    dmf.Receiver(kind=curious, train_symbols=100).receive(capture, sent)
    assert max(told) == 100


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda batch, training: 1 / 0, r"test_external.py, line \d+: ZeroDivisionError"),
        (lambda batch: batch, "TypeError"),
        (lambda batch, training: None, "one complex value for each"),
        (lambda batch, training: np.ones(len(batch) - 1), "one complex value for each"),
        (lambda batch, training: np.full(len(batch), np.nan), "not finite"),
        (lambda batch, training: batch.windows(99), "can move by 8 symbols"),
        ("tests.receivers:missing", "cannot load the receiver"),
        ("tests.receivers:SOFTWARE", "must be a function or a class"),
    ],
)
def test_a_faulty_receiver_gets_an_error_that_says_where(function, cause):
    capture, sent = paper_capture(3)
    with pytest.raises(dmf.DmfError, match=cause):
        dmf.Receiver(kind=function).receive(capture, sent)


@pytest.mark.parametrize("kind", ["dmf", "rls"])
def test_more_feedback_taps_cancel_a_later_echo(kind):
    capture, sent = paper_capture(4, 4, 0.8, 30, count=10_000)
    capture += 0.25 * np.roll(capture, 24 * 11)
    results = {
        taps: dmf.Receiver(kind=kind, feedback_taps=taps).receive(capture, sent) for taps in (0, 1, 6, 12, 32)
    }
    assert all(len(result.feedback_taps) == taps for taps, result in results.items())
    assert results[32].evm_percent < 1.1 * results[12].evm_percent < 0.4 * results[6].evm_percent


@pytest.mark.parametrize(
    "choices",
    [
        {"feedback_taps": -1},
        {"feedback_taps": 33},
        {"feedback_taps": 2.5},
        {"feedback_taps": 3, "kind": "cmf"},
        {"feedback_taps": 3, "fixed": True},
    ],
)
def test_a_number_of_feedback_taps_that_cannot_be_had_is_refused(choices):
    with pytest.raises(dmf.DmfError, match="feedback"):
        dmf.Receiver(**choices)
