"""Constellations, the frame, the modulator, channels and noise."""

import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import dmf
from dmf.dsp.resample import Resampler, resample
from dmf.link.channels import filter_loop
from dmf.link.config import QAM_ORDERS
from dmf.link.frame import frame_labels, prbs
from dmf.link.optical import esn0_db_at
from dmf.link.pulse import root_raised_cosine
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_labels
from tests.bench import DAQ3_HZ, PAPER

LINK = dmf.LinkConfig()


@pytest.mark.parametrize("qam", QAM_ORDERS)
def test_neighbours_differ_in_one_bit_or_nearly(qam):
    points = constellation(LINK.with_qam(qam))
    distance = np.abs(points[:, None] - points)
    flips = np.bitwise_count(np.bitwise_xor(*np.nonzero(np.isclose(distance, np.sort(distance[0])[1]))))
    assert len(np.unique(points)) == qam
    assert np.mean(np.abs(points) ** 2) == pytest.approx(1)
    assert flips.mean() <= (1.16 if qam in (32, 128) else 1)


@pytest.mark.parametrize("qam", QAM_ORDERS)
def test_the_slicer_picks_the_nearest_point(qam):
    link, values = LINK.with_qam(qam), np.random.default_rng(qam).normal(size=4000).view(complex)
    expected = np.abs(values[:, None] - constellation(link)).argmin(axis=1)
    np.testing.assert_array_equal(nearest_labels(link, values), expected)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 2**23 - 1), st.integers(24, 5000))
def test_the_prbs_obeys_its_polynomial(seed, count):
    bits = prbs(seed, count)
    np.testing.assert_array_equal(bits[23:], bits[:-23] ^ bits[5:-18])
    assert bits[:23] @ (1 << np.arange(23)) == seed


def test_the_preamble_is_one_pattern_at_every_order():
    phases = [np.angle(dmf.frame_symbols(LINK.with_qam(qam))[:64]) for qam in (4, 16, 64)]
    np.testing.assert_allclose(phases[1:], [phases[0]] * 2)


@pytest.mark.parametrize(
    ("link", "checksum"),
    [
        (dmf.LinkConfig(qam=4), 0xC69A037B),
        (dmf.LinkConfig(qam=8), 0x020694BD),
        (dmf.LinkConfig(qam=16), 0xFE96A93B),
        (dmf.LinkConfig(qam=32), 0x0CA860D6),
        (dmf.LinkConfig(qam=64), 0x049D46A9),
        (dmf.LinkConfig(qam=128), 0xB6BFFC18),
        (dmf.LinkConfig(qam=256), 0x3D2791AE),
        (dmf.LinkConfig(constellation=tuple(np.exp(0.5j * np.pi * np.arange(4)))), 0xFFA7A952),  # with ties
    ],
)
def test_the_frame_is_the_one_in_captures_that_users_have_stored(link, checksum):
    assert zlib.crc32(bytes(frame_labels(link).tolist())) == checksum


def test_the_modulator_follows_equation_5_and_loops_without_a_seam():
    symbols = dmf.frame_symbols(LINK)[:200]
    twice = PAPER.send(np.tile(symbols, 2), delay=-0.5)
    np.testing.assert_allclose(dmf.modulate(LINK, symbols), twice[4800:9600], atol=5e-3)


def test_the_pulse_is_smooth_through_its_singular_points():
    at = np.array([-1.0, 0, 1])
    np.testing.assert_allclose(root_raised_cosine(at, 0.25), root_raised_cosine(at + 1e-6, 0.25), atol=1e-5)


def test_the_band_limit_is_firwin():
    np.testing.assert_allclose(dmf.band_limit(LINK, 0.6), signal.firwin(101, 60e6, fs=DAQ3_HZ), atol=1e-15)


@pytest.mark.parametrize("size", [60, 1000, 50_001])
def test_filtering_a_loop_is_circular_convolution(size):
    rng = np.random.default_rng(size)
    loop, taps = rng.normal(size=size), rng.normal(size=101)
    expected = np.convolve(np.tile(loop, 4), taps)[2 * size : 3 * size]
    np.testing.assert_allclose(filter_loop(loop, taps, 7), np.roll(expected, 7), atol=1e-4)


def test_the_matched_filter_sees_the_stated_es_n0():
    capture = dmf.Simulator(LINK, esn0_db=15).send(dmf.modulate(LINK, dmf.frame_symbols(LINK)), 500_000)
    assert dmf.Receiver(kind="cmf").receive(capture).snr_db == pytest.approx(15, abs=0.15)


def test_optical_noise_has_its_anchor_slope_and_ceiling():
    assert esn0_db_at(-12.5) == pytest.approx(15, abs=0.1)
    assert esn0_db_at(-19) - esn0_db_at(-20) == pytest.approx(2, abs=0.02)
    assert esn0_db_at(5) - esn0_db_at(0) < 0.6


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(0.3, 6), st.lists(st.integers(0, 3000), max_size=6))
def test_resampling_keeps_a_tone_however_it_is_chunked(step, cuts):
    tone = 5 + np.sin(0.2 * np.arange(3000))
    whole, resampler = resample(tone, step, 0.04), Resampler(step, 0.04)
    pieces = [resampler.push(chunk) for chunk in np.split(tone, sorted(cuts))]
    np.testing.assert_array_equal(np.concatenate([*pieces, resampler.finish()]), whole)
    np.testing.assert_allclose(
        whole[40:-40], 5 + np.sin(0.2 * step * np.arange(len(whole)))[40:-40], atol=2e-3
    )


@pytest.mark.parametrize("qam", QAM_ORDERS)
def test_nothing_else_in_the_frame_resembles_the_preamble(qam):
    frame = dmf.frame_symbols(LINK.with_qam(qam))
    looped = np.append(frame[1:], frame[:63])
    energy = np.convolve(np.abs(looped) ** 2, np.ones(64), "valid") * np.sum(np.abs(frame[:64]) ** 2)
    assert (np.abs(np.correlate(looped, frame[:64])) / np.sqrt(energy)).max() < 0.45
