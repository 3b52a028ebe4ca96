from scipy import fft

from dmf.dsp.transforms import fast_size


def test_a_fast_size_is_barely_longer_and_has_small_factors():
    for count in range(8, 40_000, 7):
        size = fast_size(count)
        assert count <= size <= 1.25 * count
        assert fft.next_fast_len(size, real=True) == size
