import numpy as np
import pytest
from scipy.signal import max_len_seq

import dmf
from dmf.files.models import packaged_model
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Settings, symbol_values
from dmf.golden.formats import LANES, Scaling
from dmf.golden.period_counter import PeriodCounter
from dmf.golden.prbs_checker import PrbsChecker
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.frame import frame_symbols
from sim.core.signals import noise, signal
from tests import upsets
from tests.bench import PAPER, Band, evm, paper_capture, square_qam
from tests.upsets import UPSETS, Loop, wrong_shares

LINK = dmf.LinkConfig(qam=16)
FRAME, STEP = LINK.frame_symbols, LINK.samples_per_symbol


def receive(capture, known=None, qam=16):
    return dmf.Receiver(LINK.with_qam(qam), fixed=True).receive(capture, known)


def heard(wave, esn0_db=32):
    return PAPER.noisy(wave, esn0_db, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("qam", "cutoff", "esn0_db"), [(4, 0.5, 25), (4, 0.75, 15), (16, 0.5, 30), (64, 0.7, 32)]
)
def test_the_first_frame_is_whole_and_near_the_oracle(qam, cutoff, esn0_db):
    capture, sent = paper_capture(1, qam, cutoff, esn0_db, count=10_000)
    result = receive(-1e-4 * capture + 0.02, sent[:64], qam)
    assert evm(result.symbols, sent) < 1.1 * PAPER.oracle_evm(capture, sent, 100)
    assert np.vdot(sent, result.symbols[: len(sent)]) / np.vdot(sent, sent) == pytest.approx(1, abs=0.05)
    assert (result.lost_symbols, result.notes) == (0, ())


@pytest.mark.parametrize("ppm", [100, -100])
def test_a_long_capture_with_one_preamble_keeps_its_place(ppm):
    capture, sent = paper_capture(2, 64, 0.7, 32, count=110_000, ppm=ppm)
    steady, steady_sent = paper_capture(2, 64, 0.7, 32, count=10_000)
    result = receive(capture, sent[:64], 64)
    assert evm(result.symbols[100_000:], sent[100_000:]) < 1.1 * PAPER.oracle_evm(steady, steady_sent, 100)
    assert result.lost_symbols == 0
    assert result.clock_ppm == pytest.approx(ppm, abs=5)
    assert not result.notes


@pytest.mark.parametrize("lead", [0, 9000])
def test_a_closed_eye_decodes_wherever_its_frame_starts(lead):
    result = receive(signal(LINK, 12_000, lead=lead, cutoff=0.5, esn0_db=33))
    assert result.bit_errors == 0
    assert result.symbols.all()
    assert len(result.symbols) == pytest.approx(12_000 - lead, abs=10)


def test_the_symbols_and_the_counts_are_the_cores_own():
    capture = signal(LINK, 35_000, cutoff=0.7, esn0_db=19)
    capture[14_000 * STEP : 16_000 * STEP] = 0
    result = receive(capture)
    core, periods, checker = (
        Core(LINK, packaged_model("dmf"), Settings.for_link(LINK)),
        PeriodCounter(),
        PrbsChecker(LINK),
    )
    codes = Scaling.of(capture, 1 + len(capture) // 8192).codes(capture)
    symbols = core.push(np.pad(codes, (0, LANES * core.size.latency_words + 100 * STEP)))
    symbols = symbols[symbols["framed"]][: len(result.symbols)]
    periods.count(symbols)
    checker.check(symbols["label"], symbols["position"], symbols["locked"])
    assert np.array_equal(result.symbols, symbol_values(symbols, 16))
    assert (result.bits, result.bit_errors, result.lost_symbols) == (
        checker.bits,
        checker.errors,
        periods.lost,
    )
    assert result.bit_errors > 0
    assert result.lost_symbols == pytest.approx(20_200 - 14_000, abs=30)


@pytest.mark.parametrize("upset", UPSETS, ids=lambda upset: upset.__name__)
@pytest.mark.parametrize(("qam", "cutoff", "esn0_db"), [(4, 0.5, 25), (16, 0.7, 30), (64, 0.8, 38)])
def test_after_any_upset_the_next_frame_is_whole_and_on_its_rows(upset, qam, cutoff, esn0_db):
    rng = np.random.default_rng([qam, UPSETS.index(upset)])
    loop = Loop.random(rng, qam, FRAME, 2.5, cutoff, rng.uniform(-50, 50))
    wave = loop.wave.copy()
    upset(wave, rng.integers(2000, 7000), rng)
    result = receive(PAPER.noisy(wave, esn0_db, rng), loop.frame, qam)
    shares = wrong_shares(result.symbols, loop.sent, qam)
    assert result.frame_starts.tolist() == [0, FRAME, 2 * FRAME]
    assert result.ber == pytest.approx(shares[np.arange(len(shares)) % FRAME >= 64].mean(), rel=0.01)
    assert np.count_nonzero(shares[FRAME + 300 : -20]) <= 10


@pytest.mark.parametrize("late", [-1.3, -1, 1, 2])
def test_a_step_of_whole_symbols_in_the_delay_shifts_no_later_frame(late):
    loop = Loop.random(np.random.default_rng(3), 16, FRAME, 3.1, 0.7)
    wave = loop.wave.copy()
    wave[upsets.rows(5000)] = upsets.delayed(wave, STEP * late)[upsets.rows(5000)]
    result = receive(heard(wave), loop.frame)
    assert result.frame_starts.tolist() == [0, FRAME, 2 * FRAME, 3 * FRAME]
    assert not wrong_shares(result.symbols, loop.sent, 16)[2 * FRAME : 3 * FRAME].any()


@pytest.mark.parametrize("upset", [upsets.spike, upsets.noise_burst, upsets.delay_step])
def test_an_upset_in_the_second_preamble_hides_no_frame(upset):
    rng = np.random.default_rng(10)
    loop = Loop.random(rng, 16, FRAME, 2.5, 0.7)
    wave = loop.wave.copy()
    upset(wave, FRAME + 20, rng)
    assert receive(heard(wave), loop.frame).frame_starts.tolist() == [0, FRAME, 2 * FRAME]


def test_known_symbols_that_are_half_of_a_frame_start_no_frame_in_its_middle():
    loop = Loop.random(np.random.default_rng(11), 16, FRAME, 2.4, 0.7)
    result = receive(heard(loop.wave), loop.frame[: FRAME // 2])
    assert (result.frame_starts.tolist(), result.ber) == ([0, FRAME, 2 * FRAME], 0)


def test_an_upset_early_in_the_first_payload_is_no_reason_to_refuse():
    loop = Loop.random(np.random.default_rng(12), 16, FRAME, 2, 0.7)
    wave = loop.wave.copy()
    wave[upsets.rows(300)] = upsets.delayed(wave, 2)[upsets.rows(300)]
    result = receive(heard(wave), loop.frame[:64])
    assert not wrong_shares(result.symbols, loop.sent, 16)[FRAME : 2 * FRAME].any()


def test_a_first_frame_that_the_core_cannot_solve_is_lost_and_not_dropped():
    rng = np.random.default_rng(4)
    loop = Loop.random(rng, 16, FRAME, 2.2, 0.7)
    wave = loop.wave.copy()
    wave[upsets.rows(0, 64)] += rng.normal(0, 3, 64 * STEP)
    result = receive(heard(wave), loop.frame)
    assert result.frame_starts.tolist() == [0, FRAME, 2 * FRAME]
    assert result.lost_symbols == FRAME
    assert not wrong_shares(result.symbols, loop.sent, 16)[FRAME:].any()


def test_a_frame_of_dmfs_own_whose_preamble_a_spike_hides_is_lost_and_not_dropped():
    capture = signal(LINK, 22_000).astype(float)
    capture[230 * STEP : 233 * STEP] += 1e5
    result = receive(capture)
    assert (result.lost_symbols, result.bit_errors) == (FRAME, 0)
    assert "They count as lost" in result.notes[0]


@pytest.mark.parametrize("told", [64, 4000])
@pytest.mark.parametrize("gap", [100, 2500.4, 4000])
def test_bursts_are_each_scored_and_the_time_between_them_is_idle(gap, told):
    frame = square_qam(16, 4000, np.random.default_rng(5))
    result = receive(heard(bursts(frame, gap)), frame[:told])
    starts = [round(number * (4000 + gap)) for number in range(3)]
    assert result.frame_starts.tolist() == starts
    assert result.idle_spans[:, 0].tolist() == [start + 4000 for start in starts]
    assert (result.lost_symbols, result.bit_errors) == (0, 0)
    assert result.evm_percent < 4


def bursts(frame, gap):
    burst = PAPER.limited(PAPER.send(np.pad(frame, 20)), 0.7)
    wave = np.zeros(STEP * (3 * (len(frame) + round(gap)) + 100))
    for number in range(3):
        wave[round(STEP * number * (len(frame) + gap)) :][: len(burst)] += burst
    return wave


def test_a_burst_that_comes_while_the_solver_is_busy_is_lost_and_not_idle():
    frame = square_qam(16, 1000, np.random.default_rng(6))
    result = receive(heard(bursts(frame, 1900.4)), frame)
    assert not result.symbols[2900:3900].any()
    assert result.lost_symbols >= 1000


@pytest.mark.parametrize(("order", "length"), [(7, 4096), (11, 4096), (13, 16_384), (15, 65_536)])
@pytest.mark.parametrize("start", [0.3, 0.6])
def test_a_prbs_that_fills_a_loop_is_scored_from_the_loops_start(order, length, start):
    labels = np.resize(max_len_seq(order)[0], 4 * length).reshape(-1, 2, 2) @ [2, 1]
    frame = np.array([-3, -1, 3, 1])[labels] @ [1, 1j] / np.sqrt(10)
    count = max(2 * length, 30_000)
    result = receive(heard(Loop.of(np.roll(frame, -round(start * length)), count, 0.7).wave), frame)
    assert result.symbol_count == pytest.approx(count - (1 - start) * length, abs=20)
    assert result.frame_starts.tolist() == list(range(0, result.symbol_count, length))
    assert (result.ber, result.notes) == (0, ())


@pytest.mark.parametrize("length", [1000, 3001, 16_384])
def test_a_loop_of_another_length_than_the_links_loses_nothing(length):
    loop = Loop.random(np.random.default_rng(7), 16, length, 40_000 / length, 0.7, 30)
    result = receive(heard(loop.wave), loop.frame[:64])
    assert not wrong_shares(result.symbols, loop.sent, 16).any()


@pytest.mark.parametrize("strength", [0.028, 0.1])
def test_shaped_64_qam_decodes(strength):
    levels = np.arange(-7, 8, 2)
    odds = np.exp(-strength * levels**2)
    frame = np.random.default_rng(8).choice(levels, (FRAME, 2), p=odds / odds.sum()) @ [1, 1j] / np.sqrt(42)
    assert receive(heard(Loop.of(frame, 12_000, 0.7).wave, 36), frame, 64).ber == 0


@pytest.mark.parametrize("qam", [4, 16, 64])
@pytest.mark.parametrize("point", [np.argmin, np.argmax])
@pytest.mark.parametrize("first", [64, 3000])
def test_an_unscrambled_run_of_500_symbols_decodes(qam, point, first):
    frame = square_qam(qam, FRAME, np.random.default_rng(9))
    frame[first : first + 500] = frame[point(np.abs(frame))]
    assert receive(heard(Loop.of(frame, 12_000, 0.7).wave, 36), frame, qam).ber == 0


@pytest.mark.parametrize("tone_hz", [22e6, 41e6, 63e6])
def test_a_tone_10_db_below_the_signal_costs_16_qam_nothing(tone_hz):
    capture, sent = paper_capture(4, 16, 0.7, 30)
    phases = 2 * np.pi * tone_hz / LINK.sample_rate_hz * np.arange(len(capture))
    assert receive(capture + np.sqrt(0.2) * capture.std() * np.cos(phases), sent).ber == 0


def test_a_flipped_q_is_undone_and_a_running_carrier_is_refused():
    capture, sent = paper_capture(3, 16, esn0_db=32, band=Band(flipped=True))
    result = receive(capture, sent)
    assert result.ber == 0
    assert "flipped" in result.notes[0]
    capture, sent = paper_capture(3, 16, esn0_db=32, band=Band(running=True))
    with pytest.raises(NoFrameError, match=r"running carrier|never locked"):
        receive(capture, sent)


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
        (signal(LINK, 3000, esn0_db=11), "never locked"),
    ],
)
def test_a_capture_that_cannot_be_decoded_is_refused(capture, cause):
    with pytest.raises(NoFrameError, match=cause):
        receive(capture)


def test_lock_on_the_wrong_order_is_refused():
    with pytest.raises(NoFrameError, match="--qam"):
        receive(signal(LINK, 12_000), frame_symbols(LINK.with_qam(4))[:64], 4)


def test_a_closed_eye_is_not_taken_for_the_wrong_order():
    link = LINK.with_qam(4)
    result = receive(signal(link, 5000, cutoff=0.7, echo=0.4, esn0_db=25), frame_symbols(link)[:64], 4)
    assert result.evm_percent < 12


def test_a_short_preamble_is_refused():
    with pytest.raises(DmfError, match="preamble of 64"):
        receive(signal(LINK, 2000), frame_symbols(LINK)[:40])
