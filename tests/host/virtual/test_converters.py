"""The real board's habits, as a client that takes no care meets them through bare pyadi-iio."""

import numpy as np
import pytest

from dmf_host import daq3
from dmf_host.integrity import find_defect
from dmf_host.libiio import open_daq3
from dmf_host.virtual import VirtualBoard


@pytest.fixture
def quiet(link):
    with VirtualBoard(link, esn0_db=200) as board:
        yield board


@pytest.fixture
def device(quiet):
    device = open_daq3(quiet.uri)
    device.tx_enabled_channels = device.rx_enabled_channels = [0]
    device.tx_cyclic_buffer, device.rx_buffer_size = True, 2**16
    yield device
    device.tx_destroy_buffer()
    device.rx_destroy_buffer()


def tone(cycles, amplitude, length=2**16):
    return np.rint(amplitude * np.sin(2 * np.pi * cycles * np.arange(length) / length))


def test_four_reads_are_stale_after_the_waveform_changes(device, waveform):
    old, new = daq3.dac_codes(waveform), daq3.dac_codes(waveform[::-1])
    device.tx(old)
    device.rx()
    device.tx_destroy_buffer()
    device.tx(new)
    reads = [device.rx() for _ in range(5)]
    assert [find_defect(old, read) is None for read in reads] == [True] * 4 + [False]
    assert find_defect(new, reads[4]) is None


def test_the_first_four_blocks_join_and_the_fifth_does_not(device, waveform):
    device.tx(codes := daq3.dac_codes(waveform))
    reads = [device.rx() for _ in range(5)]
    assert find_defect(codes, np.concatenate(reads[:4])) is None
    assert "lost samples" in find_defect(codes, np.concatenate(reads))


def test_the_overflow_flag_rises_after_a_good_capture_too(device):
    assert device._rxadc.reg_read(0x80000088) == 0
    device.rx()
    device.rx_destroy_buffer()
    assert device._rxadc.reg_read(0x80000088) == 4
    device._rxadc.reg_write(0x80000088, 4)
    assert device._rxadc.reg_read(0x80000088) == 0


def test_closing_the_buffer_starts_the_tones(device, quiet):
    device.tx(np.zeros(64))
    device.tx_destroy_buffer()
    assert quiet.dac_peak == pytest.approx(2 * 0.25 * 32767, abs=2)
    spectrum = np.abs(np.fft.rfft(device.rx()))
    assert spectrum.argmax() / 2**16 * device.sample_rate == pytest.approx(40e6, rel=1e-3)
    device.disable_dds()
    assert quiet.dac_peak == 0


@pytest.mark.parametrize(("samples", "error"), [(2**23 + 8, "memory"), (1001, "Invalid")])
def test_a_block_that_is_too_large_or_not_aligned_is_refused(device, samples, error):
    device.rx_buffer_size = samples
    with pytest.raises(OSError, match=error):
        device.rx()


@pytest.mark.parametrize(("channels", "held"), [([0], 524_288), ([0, 1], 262_144)])
def test_a_long_loop_is_cut_without_a_word(device, quiet, channels, held):
    device.tx_enabled_channels = channels
    device.tx(np.ones(600_000) if len(channels) == 1 else [np.ones(600_000)] * 2)
    assert len(quiet.device(daq3.DAC_DEVICE).output(0)) == held


def test_the_path_blocks_dc_and_low_frequencies(device):
    device.tx(10_000 + tone(1, 10_000) + tone(2000, 10_000))
    spectrum = np.abs(np.fft.rfft(device.rx()))
    assert spectrum[:2].max() < 0.02 * spectrum[2000]


def test_the_adc_has_its_effective_bits(device):
    device.tx(tone(2001, 30_000))
    spectrum = np.fft.rfft(device.rx())
    spectrum[[0, 2001]] = 0
    assert 14 - np.log2(np.fft.irfft(spectrum).std() * np.sqrt(12)) == pytest.approx(10.8, abs=0.05)


def test_the_adc_clips_at_fourteen_bits(link):
    with VirtualBoard(link, gain_db=20) as loud:
        device = open_daq3(loud.uri)
        device.dds_enabled = [1] * 4
        codes = np.array(device.rx())
        device.rx_destroy_buffer()
    assert (codes.min(), codes.max()) == (-8192, 8191)


def test_each_buffer_starts_somewhere_else(device):
    device.tx(tone(1000, 20_000))
    phases = []
    for _ in range(4):
        phases.append(np.angle(np.fft.rfft(device.rx())[1000]))
        device.rx_destroy_buffer()
    assert np.ptp(phases) > 0.5
