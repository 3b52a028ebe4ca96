import socket

import numpy as np
import pytest

import dmf
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.integrity import find_defect
from dmf_host.virtual import VirtualBoard


def test_iio_info_lists_both_converters(virtual, iio_tool):
    listing = iio_tool("iio_info", virtual.uri).decode()
    assert "axi-ad9680-hpc (buffer capable)" in listing
    assert "axi-ad9152-hpc (buffer capable)" in listing
    assert "le:S14/16>>0" in listing
    assert "ERROR" not in listing


def test_iio_attr_reads_and_writes(virtual, iio_tool):
    def attribute(*arguments):
        return iio_tool("iio_attr", virtual.uri, *arguments).split()[-1]

    assert attribute("-c", daq3.ADC_DEVICE, "voltage0", "sampling_frequency") == b"1233333333"
    assert attribute("-D", daq3.DAC_DEVICE, "virtual_output_peak") == b"0"
    attribute("-c", daq3.DAC_DEVICE, "altvoltage0", "raw", "1")
    assert int(attribute("-D", daq3.DAC_DEVICE, "virtual_output_peak")) == virtual.dac_peak > 0


def test_iio_readdev_hears_the_waveform_on_one_channel_of_two(link, waveform, virtual, iio_tool):
    with Board(virtual.uri, link) as board:
        board.transmit(waveform)
        data = iio_tool("iio_readdev", virtual.uri, "-b", "32768", "-s", "65536", daq3.ADC_DEVICE)
    first, second = np.frombuffer(data, "<i2").reshape(65536, 2).T
    assert find_defect(daq3.dac_codes(waveform), first) is None
    assert "no trace" in find_defect(daq3.dac_codes(waveform), second)


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        (b"ZPRINT", -22),
        (b"\xff\xfe", -22),
        (b"READ nothing scale", -19),
        (b"READ iio:device0 INPUT voltage0 nothing", -2),
        (b"OPEN iio:device0 many 00000001", -22),
        (b"OPEN iio:device0 64 00000000", -22),
        (b"OPEN iio:device0 64 00000004", -22),
        (b"OPEN iio:device0 -64 00000001", -22),
        (b"READBUF iio:device0 128", -9),
        (b"CLOSE iio:device1", -9),
        (b"SET iio:device0 BUFFERS_COUNT 0", -22),
        (b"WRITE iio:device1 OUTPUT altvoltage0 scale 4\r\nnan\0", -22),
        (b"WRITE iio:device0 DEBUG direct_reg_access 1\r\n\0", -22),
    ],
)
def test_a_bad_command_gets_an_errno_and_the_session_goes_on(virtual, command, reply):
    with (
        socket.create_connection(virtual.server_address, timeout=30) as client,
        client.makefile("rb") as answers,
    ):
        client.sendall(command + b"\r\nVERSION\r\n")
        assert int(answers.readline()) == reply
        assert answers.readline().startswith(b"0.25.")


def test_it_listens_on_the_loopback_address_alone(virtual):
    assert virtual.socket.getsockname()[0] == "127.0.0.1"


def test_a_port_in_use_is_a_clear_error(link, virtual):
    with pytest.raises(dmf.DmfError, match="Choose another --port"):
        VirtualBoard(link, port=virtual.server_address[1])
