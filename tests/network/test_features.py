import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

from dmf import DmfError, LinkConfig, Simulator, band_limit, modulate
from dmf.link.filters import clean
from dmf.link.qam import random_symbols
from dmf.network.features import FEATURE_NAMES, extract_features

LINK = LinkConfig()
# The envelope is taken on a thinned stream and with other ends, so its peak differs most.
TOLERANCES = {"envelope_mean": 1e-3, "crest": 0.05, "flatness_db": 0.01, "entropy": 1e-3}


def cleaned_capture(link, cutoff=0.6, esn0_db=25, count=10_000):
    waveform = modulate(link, random_symbols(link, count, np.random.default_rng(3)))
    return clean(link, Simulator(link, band_limit(link, cutoff), esn0_db).send(waveform, len(waveform)))


def scipy_features(link, samples, segments, window):
    rows = []
    for segment in np.split(samples.astype(float), segments):
        x = stats.zscore(segment)
        envelope = np.abs(signal.hilbert(x))
        rate = link.working_rate_hz / link.bandwidth_hz
        f, power = signal.welch(x, rate, "hann", window, 0, detrend=False, return_onesided=False)
        f, power = f[(f >= 0) & (f <= 1.2)], power[(f >= 0) & (f <= 1.2)]
        share = power / power.sum()
        centroid, strong = share @ f, f[power >= power.max() / 2]
        lag = link.samples_per_symbol
        features = {
            "rms": x.std(),
            "variance": x.var(),
            "skewness": stats.skew(x),
            "kurtosis": stats.kurtosis(x),
            "envelope_mean": envelope.mean(),
            "centroid": centroid,
            "spread": np.sqrt(share @ (f - centroid) ** 2),
            "roll_off": f[np.searchsorted(share.cumsum(), 0.85)],
            "flatness_db": 10 * np.log10(stats.gmean(power) / power.mean()),
            "entropy": stats.entropy(share, base=2),
            "bandwidth": np.ptp(strong),
            "papr": np.max(x**2) / np.mean(x**2),
            "peak_power": np.max(x**2),
            "lag_one": x[1:] @ x[:-1] / (x @ x),
            "lag_symbol": x[lag:] @ x[:-lag] / (x @ x),
            "crest": envelope.max() / envelope.mean(),
        }
        rows.append([features[name] for name in FEATURE_NAMES])
    return np.mean(rows, axis=0)


@pytest.mark.parametrize(
    ("link", "window", "cutoff", "esn0_db"),
    [
        (LINK, 4096, 0.5, 30),
        (LINK.with_qam(64), 4096, 0.9, 10),
        (LinkConfig(2e9, 5e8, 3.5e8, qam=16), 512, 0.7, 20),
    ],
)
def test_features_equal_plain_scipy(link, window, cutoff, esn0_db):
    samples = cleaned_capture(link, cutoff, esn0_db)
    expected = scipy_features(link, samples, 4, window)
    for name, ours, theirs in zip(FEATURE_NAMES, extract_features(link, samples), expected, strict=True):
        assert ours == pytest.approx(theirs, abs=TOLERANCES.get(name, 1e-4)), name


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-15, 15), st.floats(-5, 5))
def test_level_and_offset_do_not_matter(decades, offset):
    samples = cleaned_capture(LINK, count=1000).astype(float)
    moved = extract_features(LINK, 10**decades * (samples + offset))
    assert moved == pytest.approx(extract_features(LINK, samples), abs=1e-3)


@pytest.mark.parametrize("symbols", [700, 2000])
def test_short_blocks_agree_on_average_with_a_full_one(symbols):
    samples = cleaned_capture(LINK)
    pieces = samples[: len(samples) // (24 * symbols) * 24 * symbols].reshape(-1, 24 * symbols)
    short = dict(
        zip(FEATURE_NAMES, np.mean([extract_features(LINK, p) for p in pieces], axis=0), strict=True)
    )
    full = dict(zip(FEATURE_NAMES, extract_features(LINK, samples), strict=True))
    for name, tolerance in {"flatness_db": 0.5, "entropy": 0.15, "centroid": 0.01, "lag_one": 1e-3}.items():
        assert short[name] == pytest.approx(full[name], abs=tolerance), name


def test_only_the_first_block_counts():
    samples = cleaned_capture(LINK)
    assert np.array_equal(
        extract_features(LINK, np.r_[samples, 9 * samples]), extract_features(LINK, samples)
    )


def test_silence_gives_finite_features():
    assert np.isfinite(extract_features(LINK, np.zeros(768))).all()


def test_too_few_samples_are_refused():
    with pytest.raises(DmfError, match="767 samples are too few"):
        extract_features(LINK, np.ones(767))
