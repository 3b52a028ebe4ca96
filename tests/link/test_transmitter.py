from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dmf
from dmf.link import transmitter
from dmf.link.channels import filter_loop
from dmf.link.playback import Playback
from dmf.link.pulse import root_raised_cosine
from dmf.link.transmitter import make_loop

LINK = dmf.LinkConfig(frame_symbols=1500)
UNEVEN = dmf.LinkConfig(1e9, 130e6, 90e6, qam=16, frame_symbols=1500)
BANDS = dmf.LinkConfig.from_dict(
    {
        "sample_rate_hz": 1e9,
        "frame_symbols": 1500,
        "bands": [
            {"symbol_rate_hz": 40e6, "carrier_hz": 30e6, "qam": 16},
            {"symbol_rate_hz": 60e6, "carrier_hz": 100e6},
        ],
    }
)


def summed_pulses(link, symbols, count):
    """A loop of `count` samples, straight from the paper's equations, with no resampling."""
    centre = (link.tap_count - 1) / 2 / link.samples_per_symbol
    since = (np.arange(count)[:, None] * len(symbols) / count - np.arange(len(symbols))) % len(
        symbols
    ) - centre
    pulses = root_raised_cosine(since, link.roll_off) * (abs(since) < link.span_symbols / 2)
    carriers = np.exp(2j * np.pi * link.carrier_hz / link.symbol_rate_hz * since)
    return np.sqrt(2) * ((pulses * carriers) @ symbols).real


@settings(deadline=None, derandomize=True, database=None, max_examples=12)
@given(st.sampled_from([LINK, UNEVEN, BANDS]), st.sampled_from([5e8, 8e8, 1e9]), st.sampled_from([1, 4, 8]))
def test_a_loop_keeps_its_limits_and_is_its_symbols_all_the_way_round(link, rate_hz, multiple):
    loop = make_loop(link, rate_hz, 4000, multiple)
    count, total_baud = len(loop.samples), sum(band.symbol_rate_hz for band in link.split())
    assert count <= 4000
    assert count % multiple == 0
    expected = 0
    for band, symbols in zip(link.split(), loop.symbols, strict=True):
        assert len(symbols) / count * rate_hz == pytest.approx(band.symbol_rate_hz, rel=5e-5)
        expected += np.sqrt(band.symbol_rate_hz / total_baud) * summed_pulses(band, symbols, count)
    np.testing.assert_allclose(loop.samples, expected, atol=0.06)


@pytest.mark.parametrize("link", [LINK, UNEVEN, BANDS])
def test_without_limits_a_loop_is_whole_frames_at_the_exact_rate(link):
    loop = make_loop(link)
    assert loop.whole_frames
    assert abs(loop.rate_error_ppm) <= 0.1
    assert np.mean(loop.samples**2) == pytest.approx(1, rel=0.07)


def test_impossible_limits_are_named():
    with pytest.raises(dmf.DmfError, match="at least 3,072 samples"):
        make_loop(LINK, max_length=3000)
    with pytest.raises(dmf.DmfError, match=r"must be at least 1\.64"):
        make_loop(LINK, 1e8)


@pytest.mark.parametrize(("link", "rate_hz"), [(LINK, None), (LINK, 5e8), (UNEVEN, None), (BANDS, None)])
def test_a_simulated_capture_has_the_stated_noise_and_clock_in_every_band(link, rate_hz):
    playback = Playback(dmf.Simulator(link, np.array([0, 0, 1.0]), esn0_db=22, clock_ppm=40), 4, rate_hz)
    results = dmf.Receiver(link).receive_bands(playback.read(), rate_hz=playback.rate_hz)
    assert len(results) == max(len(link.bands), 1)
    for result in results:
        assert result.snr_db == pytest.approx(22, abs=0.4)
        assert result.clock_ppm == pytest.approx(40, abs=4)
        assert result.evm_symbols >= 4 * (1500 - 64)


def test_a_simulated_capture_has_no_seam_between_its_chunks():
    chunks = list(Playback(replace(dmf.Simulator(LINK), esn0_db=np.inf), frames=70).chunks())
    samples, period = np.concatenate(chunks), 1500 * 24
    assert len(chunks) > 2
    np.testing.assert_array_equal(samples[period:], samples[:-period])


@pytest.mark.parametrize(("link", "rate_hz"), [(LINK, 32.1e9), (BANDS, 7.7e9), (UNEVEN, 3.5e8)])
def test_a_long_loop_is_interpolated_to_what_its_fourier_series_gives(monkeypatch, link, rate_hz):
    exact = make_loop(link, rate_hz, 1_000_000, 7).samples
    monkeypatch.setattr(transmitter, "_USUAL_LOOP_SAMPLES", 0)
    interpolated = make_loop(link, rate_hz, 1_000_000, 7).samples
    assert 0 < abs(interpolated - exact).max() < 1e-4


def test_a_channel_filters_the_loop_at_any_rate():
    taps = dmf.band_limit(LINK, 0.6)
    filtered = make_loop(LINK, 4 * LINK.sample_rate_hz, channel=taps).samples
    np.testing.assert_allclose(filtered[::4], filter_loop(make_loop(LINK).samples, taps), atol=1e-4)
