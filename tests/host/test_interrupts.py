"""A laser is on the DAC: no way out of a `with Board(...)` block may leave it playing."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.errors import BoardError

ENDINGS = [
    (signal.SIGINT, KeyboardInterrupt),
    (signal.SIGTERM, SystemExit),
    (signal.SIGHUP, SystemExit),
    (signal.SIGQUIT, SystemExit),
]


@pytest.fixture(autouse=True)
def usual_handlers():
    """As in a terminal, however pytest was started."""
    usual = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGTERM: signal.SIG_DFL,
        signal.SIGHUP: signal.SIG_DFL,
        signal.SIGQUIT: signal.SIG_DFL,
    }
    earlier = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    left = {number: signal.signal(number, handler) for number, handler in earlier.items()}
    assert left == usual


def signal_during(virtual, method, number, monkeypatch):
    """Send the signal each time that the DAC is asked to do something, while the client awaits the reply."""
    dac = virtual.device(daq3.DAC_DEVICE)
    original = getattr(dac, method)
    monkeypatch.setattr(dac, method, lambda *args: (os.kill(os.getpid(), number), original(*args)))


def test_entering_silences_tones_that_were_left_on(link, virtual):
    virtual.device(daq3.DAC_DEVICE).write(("OUTPUT", "altvoltage0", "raw"), "1")
    assert virtual.dac_peak > 0
    with Board(virtual.uri, link):
        assert virtual.dac_peak == 0


def test_a_normal_exit_and_an_error_are_silent(link, waveform, virtual):
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        assert virtual.dac_peak > 0
    assert virtual.dac_peak == 0
    with pytest.raises(ZeroDivisionError), Board(virtual.uri, link) as board:
        board.send(waveform, 10_000)[0].item() // 0
    assert virtual.dac_peak == 0


@pytest.mark.parametrize(("number", "ending"), ENDINGS)
def test_the_dac_is_silent_before_a_signal_unwinds_anything(link, waveform, virtual, number, ending):
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        with pytest.raises(ending):
            signal.raise_signal(number)
        assert virtual.dac_peak == 0


@pytest.mark.parametrize(("number", "ending"), ENDINGS)
def test_more_signals_cannot_cut_the_clean_up_short(link, waveform, virtual, number, ending, monkeypatch):
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        signal_during(virtual, "write", number, monkeypatch)
        with pytest.raises(ending):
            signal.raise_signal(number)
        monkeypatch.undo()
        assert virtual.dac_peak == 0


@pytest.mark.parametrize(("number", "ending"), ENDINGS)
def test_a_signal_during_a_normal_exit_waits_and_is_not_lost(
    link, waveform, virtual, number, ending, monkeypatch
):
    def work():
        with Board(virtual.uri, link) as board:
            board.transmit(waveform)
            signal_during(virtual, "write", number, monkeypatch)

    with pytest.raises(ending):
        work()
    assert virtual.dac_peak == 0


def test_a_signal_while_a_buffer_closes_is_not_lost(link, waveform, virtual, monkeypatch):
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        signal_during(virtual, "close", signal.SIGINT, monkeypatch)
        with pytest.raises(KeyboardInterrupt):
            board.transmit(waveform)
        assert virtual.dac_peak == 0


def test_a_program_that_survives_a_signal_gets_no_capture_of_the_silence(link, waveform, virtual):
    heard = []
    signal.signal(signal.SIGTERM, lambda number, frame: heard.append(number))
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        signal.raise_signal(signal.SIGTERM)
        with pytest.raises(BoardError, match="silent"):
            board.capture(10_000)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    assert heard == [signal.SIGTERM]


def test_a_hang_up_that_nohup_ignores_stays_ignored(link, waveform, virtual):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        signal.raise_signal(signal.SIGHUP)
        assert virtual.dac_peak > 0
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def test_a_board_works_from_another_thread(link, waveform, virtual):
    def work():
        with Board(virtual.uri, link) as board:
            return board.send(waveform, 10_000)

    with ThreadPoolExecutor(1) as pool:
        assert len(pool.submit(work).result()) == 10_000
    assert virtual.dac_peak == 0
