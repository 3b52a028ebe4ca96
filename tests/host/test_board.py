import logging

import numpy as np
import pytest

import dmf
from dmf.link.qam import random_symbols
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.errors import BoardError, ConnectionLostError
from dmf_host.virtual import Fault, VirtualBoard
from dmf_host.virtual.context import context_xml
from dmf_host.virtual.device import Buffer


def evm(link, capture, known=None):
    return dmf.Receiver(link, "cmf").receive(capture, known, link.working_rate_hz).evm_percent


def test_the_board_and_the_simulator_are_the_same_medium(link, waveform, virtual):
    with Board(virtual.uri, link) as board:
        capture = board.send(waveform, 100_001)
    assert (capture.shape, capture.dtype) == ((100_001,), np.int16)
    assert evm(link, capture) == pytest.approx(
        evm(link, dmf.Simulator(link).send(waveform, 100_001)), rel=0.05
    )


def test_each_capture_is_of_the_newest_waveform_at_the_first_try(link, virtual):
    rng = np.random.default_rng(0)
    with Board(virtual.uri, link) as board:
        for count in (500, 900, 700):
            symbols = random_symbols(link, count, rng)
            assert evm(link, board.send(dmf.modulate(link, symbols), 50 * count), symbols) < 8
    assert board.recoveries == 0


def test_a_loop_that_is_not_aligned_is_repeated_until_it_is():
    link = dmf.LinkConfig(symbol_rate_hz=dmf.LinkConfig().sample_rate_hz / 25, frame_symbols=1001)
    with VirtualBoard(link) as virtual, Board(virtual.uri, link) as board:
        capture = board.send(dmf.modulate(link, dmf.frame_symbols(link)), 110_000)
    assert evm(link, capture) < 8


@pytest.mark.parametrize(("rate_hz", "symbol_rate_hz"), [(3.7e9 / 3, 50e6), (400e6, 50e6), (5e9, 50e6)])
def test_a_link_at_another_rate_is_resampled_both_ways(virtual, rate_hz, symbol_rate_hz):
    other = dmf.LinkConfig(rate_hz, symbol_rate_hz, frame_symbols=1000)
    waveform = dmf.modulate(other, dmf.frame_symbols(other))
    with Board(virtual.uri, other) as board:
        capture = board.send(waveform, 4 * len(waveform))
    assert len(capture) == 4 * len(waveform)
    assert evm(other, capture) < 7


def test_what_the_converters_cannot_hold_is_refused(link, waveform, virtual):
    with Board(virtual.uri, link) as board:
        with pytest.raises(dmf.DmfError, match="the DAC holds 524,288"):
            board.transmit(np.resize(waveform, 524_296))
        with pytest.raises(dmf.DmfError, match="8,388,608"):
            board.send(waveform, 8_388_609)
    wide = dmf.LinkConfig(4e9, 1e9, 700e6)
    with Board(virtual.uri, wide) as board, pytest.raises(dmf.DmfError, match="555 MHz at most"):
        board.transmit(waveform)


def test_the_second_pair_of_channels_works_and_a_wrong_pair_is_dead(link, waveform, virtual):
    with Board(virtual.uri, link, dac_channel=2, adc_channel=2) as board:
        assert evm(link, board.send(waveform, 100_000)) < 8
    with Board(virtual.uri, link, dac_channel=2) as board, pytest.raises(BoardError, match="dead"):
        board.send(waveform, 100_000)


def test_the_unused_output_plays_no_tones(link, waveform, virtual):
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        assert not virtual.device(daq3.DAC_DEVICE).output(1).any()


def test_a_clipping_adc_is_an_error_that_a_lower_level_cures(link, waveform):
    with VirtualBoard(link, esn0_db=45, gain_db=15) as virtual:
        with Board(virtual.uri, link) as board, pytest.raises(BoardError, match=r"clips.*--level"):
            board.send(waveform, 100_000)
        with Board(virtual.uri, link, level_dbfs=-30) as board:
            assert evm(link, board.send(waveform, 100_000)) < 8


@pytest.mark.parametrize("kind", ["stall", "drop", "overflow", "dead", "stale"])
def test_a_passing_fault_is_recovered_from_and_reported(link, waveform, virtual, kind, caplog):
    virtual.fault = Fault(kind, after=1, count=1)
    with Board(virtual.uri, link) as board, caplog.at_level(logging.WARNING):
        board.send(waveform[::-1], 100_000)
        assert evm(link, board.send(waveform, 100_000)) < 8
    assert board.recoveries == len(caplog.records) == 1
    assert virtual.dac_peak == 0


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("stall", "timed out.*The transmitter is silent"),
        ("drop", "closed.*The transmitter is silent"),
        ("overflow", "overflowed"),
        ("dead", "dead"),
        ("stale", "stale"),
    ],
)
def test_a_lasting_fault_is_an_error_that_leaves_the_dac_silent(link, waveform, virtual, kind, message):
    virtual.fault = Fault(kind, after=1)
    with Board(virtual.uri, link) as board:
        board.send(waveform[::-1], 100_000)
        with pytest.raises(BoardError, match=message):
            board.send(waveform, 100_000)
    assert virtual.dac_peak == 0


def test_a_lost_board_is_said_to_be_perhaps_transmitting_even_if_the_caller_goes_on(link, waveform, virtual):
    virtual.fault = Fault("freeze")
    warning = pytest.raises(ConnectionLostError, match="MAY NOT BE SILENT")
    with warning, Board(virtual.uri, link) as board, pytest.raises(ConnectionLostError):
        board.send(waveform, 100_000)
    assert virtual.dac_peak > 0


def test_a_dac_in_other_hands_is_named_as_the_cause(link, waveform, virtual):
    virtual.device(daq3.DAC_DEVICE).open(Buffer(64, (0,), cyclic=True))
    with Board(virtual.uri, link) as board, pytest.raises(BoardError, match="another program"):
        board.transmit(waveform)


def test_devices_are_found_by_name_among_others(link, waveform):
    others = '<device id="iio:device1" name="ams"/><device id="iio_sysfs_trigger"/></context>'
    context = (
        context_xml(link.sample_rate_hz, False).replace("device1", "device4").replace("</context>", others)
    )
    with VirtualBoard(link, context=context) as virtual, Board(virtual.uri, link) as board:
        assert evm(link, board.send(waveform, 100_000)) < 8


def test_a_board_with_no_daq3_says_what_it_has(link, virtual):
    virtual.context = virtual.context.replace(daq3.DAC_DEVICE, "ad9361-phy")
    with pytest.raises(BoardError, match=r"has no axi-ad9152-hpc.*ad9361-phy"), Board(virtual.uri, link):
        pass
