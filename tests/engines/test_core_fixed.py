import numpy as np
import pytest

import dmf
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.frame import frame_symbols
from sim.core.signals import noise, signal
from tests.bench import PAPER, evm, paper_capture

LINK = dmf.LinkConfig(qam=16)


def receive(capture, known=None, qam=16):
    return dmf.Receiver(LINK.with_qam(qam), fixed=True).receive(capture, known)


@pytest.mark.parametrize(
    ("qam", "cutoff", "esn0_db"), [(4, 0.5, 25), (4, 0.75, 15), (16, 0.5, 30), (64, 0.7, 32)]
)
def test_one_frame_comes_near_the_oracle_in_two_passes(qam, cutoff, esn0_db):
    capture, sent = paper_capture(1, qam, cutoff, esn0_db, count=10_000)
    result = receive(-1e-4 * capture + 0.02, sent[:64], qam)
    assert evm(result.symbols, sent) < 1.15 * PAPER.oracle_evm(capture, sent, 100)
    assert np.vdot(sent, result.symbols[: len(sent)]) / np.vdot(sent, sent) == pytest.approx(1, abs=0.05)
    assert any("twice" in note for note in result.notes)


@pytest.mark.parametrize("ppm", [100, -100])
def test_a_long_capture_with_one_preamble_passes_once_and_keeps_its_place(ppm):
    capture, sent = paper_capture(2, 64, 0.7, 32, count=110_000, ppm=ppm)
    steady, steady_sent = paper_capture(2, 64, 0.7, 32, count=10_000)
    result = receive(capture, sent[:64], 64)
    assert evm(result.symbols[100_000:], sent[100_000:]) < 1.15 * PAPER.oracle_evm(steady, steady_sent, 100)
    assert result.symbols[15_000:].all()
    assert result.clock_ppm == pytest.approx(ppm, abs=5)
    assert not result.notes


@pytest.mark.parametrize("lead", [0, 9000])
def test_a_closed_eye_decodes_wherever_its_frame_starts(lead):
    result = receive(signal(LINK, 12_000, lead=lead, cutoff=0.5, esn0_db=33))
    assert result.bit_errors == 0
    assert result.symbols[64:].all()
    assert len(result.symbols) == pytest.approx(12_000 - lead, abs=10)


def test_a_burst_is_decoded_to_its_end_and_no_further():
    burst = signal(LINK, 10_000, lead=3, cutoff=0.5, esn0_db=33)
    result = receive(np.concatenate([noise(LINK, 3000), burst, noise(LINK, 3000)]))
    assert result.bit_errors == 0
    assert result.symbols[64:9950].all()
    assert not result.symbols[10_000:].any()


def test_a_dropout_is_zeros_and_the_next_frame_is_scored():
    parts = signal(LINK, 15_000, cutoff=0.7), noise(LINK, 4000), signal(LINK, 15_000, lead=700, cutoff=0.7)
    result = receive(np.concatenate(parts))
    assert result.bit_errors == 0
    assert result.lost_symbols == pytest.approx(4700, abs=60)


def test_a_signal_after_a_long_quiet_does_not_clip():
    result = receive(np.concatenate([noise(LINK, 110_000, rms=3), signal(LINK, 30_000)]))
    assert result.bits > 60_000
    assert result.evm_percent < 8


def test_chunking_changes_nothing():
    capture = signal(LINK, 105_000, cutoff=0.7)
    stream = dmf.Receiver(LINK, fixed=True).stream()
    pieces = [stream.push(piece) for piece in np.array_split(capture, 37)]
    assert np.array_equal(np.concatenate([*pieces, stream.finish()]), receive(capture).symbols)


@pytest.mark.parametrize(
    ("capture", "cause"),
    [
        (noise(LINK, 12_000), "noise"),
        (np.zeros(100_000), "silent"),
        (np.sin(0.25 * np.arange(100_000)), "tone"),
        (signal(LINK, 400), "never locked"),
    ],
)
def test_a_capture_that_cannot_be_decoded_is_refused(capture, cause):
    with pytest.raises(NoFrameError, match=cause):
        receive(capture)


def test_lock_on_the_wrong_order_is_refused():
    with pytest.raises(NoFrameError, match="--qam"):
        receive(signal(LINK, 12_000), frame_symbols(LINK.with_qam(4))[:64], 4)


def test_an_eye_that_opens_slowly_is_not_taken_for_the_wrong_order():
    link = LINK.with_qam(4)
    result = receive(signal(link, 101_000, cutoff=0.7, echo=0.4, esn0_db=25), frame_symbols(link)[:64], 4)
    assert result.evm_percent < 12


@pytest.mark.parametrize("seed", range(12))
def test_neither_the_silence_between_passes_nor_starting_feedback_spoils_a_closed_eye(seed):
    capture, sent = paper_capture(seed, 16, 0.5, 30, count=10_000)
    assert evm(receive(capture, sent[:64]).symbols[500:], sent[500:]) < 12


def test_a_short_preamble_is_refused():
    with pytest.raises(DmfError, match="preamble of 64"):
        receive(signal(LINK, 2000), frame_symbols(LINK)[:40])
