"""The virtual core keeps the register map's promises."""

import numpy as np
import pytest

import dmf
from dmf.golden.core.settings import Mode, Settings, Source, preamble_levels
from dmf.link.frame import frame_symbols
from dmf.link.qam import random_symbols
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.core import CoreClient
from dmf_host.errors import BoardError
from dmf_host.register_map import FIELDS
from dmf_host.stimulus import play_frames


@pytest.fixture
def core(with_core, link):
    with Board(with_core.uri, link) as board:
        yield CoreClient(board)


def write_words(core, name, values):
    for index, value in enumerate(values):
        (address,), word = FIELDS[name].addresses(index), FIELDS[name].placed(value)
        core.board.call(
            lambda device, a=address, w=word: device.ctx.find_device(daq3.CORE_DEVICE).reg_write(a, w)
        )


def test_libiios_tools_reach_the_registers_and_the_symbols(core, with_core, iio_tool):
    assert "dmf-core (buffer capable)" in iio_tool("iio_info", with_core.uri).decode()
    iio_tool("iio_attr", with_core.uri, "-D", daq3.CORE_DEVICE, "direct_reg_access", "0x1000")
    assert (
        iio_tool("iio_attr", with_core.uri, "-D", daq3.CORE_DEVICE, "direct_reg_access").strip()
        == b"0x444D4643"
    )
    play_frames(core.board)
    data = iio_tool("iio_readdev", with_core.uri, "-b", "32768", "-s", "32768", daq3.CORE_DEVICE)
    assert np.median(np.abs(np.frombuffer(data, "<i2"))) == pytest.approx(4 * 512, rel=0.05)


def test_the_counts_change_only_at_a_latch_and_a_restart_zeroes_them(core):
    play_frames(core.board)
    core.restart()
    latched = [core.snapshot().bits for _ in range(3)][-1]
    core.read("locked")
    assert core.read("bits") == latched > 0
    assert core.snapshot().bits > latched
    core.board.silence()
    core.write(restart=1)
    assert core.snapshot().bits == 0


def test_with_no_frame_there_is_no_lock_and_the_stream_is_zeros(core):
    assert not core.snapshot().locked
    with pytest.raises(BoardError, match="no lock for 1,000 of 1,000"):
        core.symbols(1000)


def test_the_period_registers_place_a_capture_in_its_frame(core, link):
    play_frames(core.board)
    core.restart()
    assert [core.snapshot().locked for _ in range(2)][-1]
    symbols = core.symbols(1000)
    start = core.read("capture_period") - core.read("frame_period")
    sent = np.take(frame_symbols(link), start + np.arange(1000), mode="wrap")
    assert np.abs(symbols - sent).max() < 0.4
    assert core.read("lost_symbols") == 0


def test_a_users_own_preamble_and_taps_take_effect(core, link):
    symbols = random_symbols(link, 2000, np.random.default_rng(1))
    core.board.transmit(dmf.modulate(link, symbols))
    core.restart()
    assert not core.snapshot().locked
    word = Settings(4, preamble_levels(symbols, 4)).preamble_word
    write_words(core, "preamble", [word >> 32 * place & 0xFFFFFFFF for place in range(16)])
    core.write(mode=Mode.MATCHED, own_preamble=1)
    assert core.snapshot().locked
    taps = [core.read("taps", index) for index in range(396)]
    write_words(core, "override", taps)
    core.write(mode=Mode.MANUAL, own_preamble=1)
    assert core.snapshot().evm_percent < 10
    assert core.read("tap_source") == Source.OVERRIDE
