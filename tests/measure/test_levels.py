import numpy as np
import pytest

from dmf.measure.levels import measure_levels

NOISE = np.random.default_rng(0).normal(5, 40, 50_000)


def test_clipping_is_counted_across_chunks():
    codes = np.clip(np.rint(NOISE), -100, 100).astype(np.int8)
    levels = measure_levels(np.array_split(codes, 7))
    assert (levels.lowest, levels.highest, levels.clipped) == (-100, 100, np.sum(abs(codes) == 100))
    assert (levels.mean, levels.rms) == pytest.approx((codes.mean(), codes.std()))


@pytest.mark.parametrize(
    "samples", [NOISE, np.rint(NOISE / 60), np.rint(100 * np.sin(np.arange(50_000) / 7)), np.zeros(9)]
)
def test_noise_coarse_steps_a_tone_and_silence_are_not_clipping(samples):
    assert measure_levels([samples]).clipped == 0
