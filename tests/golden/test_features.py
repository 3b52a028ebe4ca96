import numpy as np
import pytest
from scipy import signal, stats

from dmf.golden.features import LOW_PASS, NAMES, block_features, features_of
from dmf.golden.formats import FEATURE, digitise
from dmf.golden.geometry import HEAD_WORDS
from dmf.golden.spectrum import BINS, FFT_POINTS, LOG_FRACTION, log2, power_spectrum
from dmf.link.channels import band_limit
from dmf.link.config import LinkConfig
from dmf.link.pulse import modulate
from dmf.link.qam import random_symbols
from dmf.link.simulator import Simulator

LINK = LinkConfig()


def capture(cutoff=0.6, esn0_db=20):
    waveform = modulate(LINK, random_symbols(LINK, 10_000, np.random.default_rng(1)))
    waveform += 0.1 * waveform**2  # for some skew
    return digitise(Simulator(LINK, band_limit(LINK, cutoff), esn0_db).send(waveform, 240_000))


def float_power(stream):
    windows = stream[: 2 * FFT_POINTS].reshape(2, -1) * signal.get_window("hann", FFT_POINTS)
    return (np.abs(np.fft.rfft(windows)) ** 2).sum(axis=0)[:BINS]


def float_features(segment):
    """The paper's definitions, from SciPy."""
    x = stats.zscore(segment)
    envelope, power = np.abs(signal.hilbert(x))[50:-50], float_power(x)
    share, frequency = power / power.sum(), np.arange(BINS) / BINS
    centroid, peak = share @ frequency, np.max(x**2)
    return [
        *(1, 1, stats.skew(x), stats.kurtosis(x), envelope.mean()),
        *(centroid, np.sqrt(share @ (frequency - centroid) ** 2), np.mean(share.cumsum() < 0.85)),
        *(np.log2(stats.gmean(power) / power.mean()), stats.entropy(share, base=2)),
        (np.ptp(np.flatnonzero(power >= power.max() / 2)) + 1) / BINS,
        *(peak, peak, np.mean(x[6:] * x[:-6]), np.mean(x[1:] * x[:-1]), envelope.max() / envelope.mean()),
    ]


@pytest.mark.parametrize(("cutoff", "esn0_db"), [(0.5, 12), (0.7, 20), (0.9, 35)])
def test_each_feature_matches_its_definition(cutoff, esn0_db):
    samples = capture(cutoff, esn0_db)
    stream = signal.lfilter(LOW_PASS, 1.0, samples)[3::4][HEAD_WORDS - 11 : -11]
    wanted = np.mean([float_features(segment) for segment in stream.reshape(4, -1)], axis=0)
    looser = {"mean_envelope": 0.03, "envelope_crest": 0.1, "papr": 0.2, "peak_power": 0.2}
    looser |= {"log2_flatness": 0.02, "entropy": 0.02, "kurtosis": 0.01, "skewness": 0.005}
    for name, got, exact in zip(NAMES, FEATURE.to_float(block_features(LINK, samples)), wanted, strict=True):
        assert got == pytest.approx(exact, abs=looser.get(name, 0.002)), name


def test_dc_changes_nothing():
    samples = capture()
    assert np.array_equal(block_features(LINK, samples + 3001), block_features(LINK, samples))


@pytest.mark.parametrize("gain", [1 / 20, 0.7, 1.4, 7])
def test_level_changes_next_to_nothing(gain):
    samples = capture()
    scaled, plain = (FEATURE.to_float(block_features(LINK, np.rint(g * samples))) for g in (gain, 1))
    assert scaled == pytest.approx(plain, rel=0.003, abs=0.002)


def test_a_short_capture_is_repeated_and_a_long_one_cut():
    samples = capture()
    assert np.array_equal(
        features_of(LINK, samples[:60_000]), block_features(LINK, np.tile(samples[:60_000], 4))
    )
    assert np.array_equal(features_of(LINK, np.r_[samples, samples[::-1]]), block_features(LINK, samples))


def test_the_fft_matches_numpys():
    stream = np.random.default_rng(0).integers(-8191, 8192, 2 * FFT_POINTS, np.int32)
    assert np.sqrt(32 * power_spectrum(stream)) == pytest.approx(np.sqrt(float_power(stream)), abs=60)


def test_the_logarithm_is_within_its_tables_step():
    values = np.unique(np.geomspace(1, 2**45, 2000).astype(np.int64))
    assert np.array([log2(value) for value in values]) / 2**LOG_FRACTION == pytest.approx(
        np.log2(values), abs=0.004
    )
