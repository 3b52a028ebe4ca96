import numpy as np
import pytest

from dmf import DmfError, LinkConfig, Simulator
from dmf.dsp.blas import one_blas_thread
from dmf.learn.gather import capture_blocks, simulate_blocks
from dmf.learn.training import block_source

LINK = LinkConfig(2e9, 5e8, 3.5e8)
SOURCE = block_source(LINK, "paper", 0)


class Bench:
    """A medium whose noise depends only on what it is sent."""

    def __init__(self, stop_at=None, stale=()):
        self.sends, self.stop_at, self.stale, self.last, self.loudest = 0, stop_at, stale, None, 0

    def send(self, waveform, samples):
        if self.sends == self.stop_at:
            raise KeyboardInterrupt
        if self.sends not in self.stale:
            self.last = Simulator(LINK, seed=int(1e6 * abs(waveform[0]))).send(waveform, samples)
        self.sends, self.loudest = self.sends + 1, max(self.loudest, waveform.std())
        return self.last


def test_threads_do_not_change_the_blocks():
    assert np.array_equal(
        simulate_blocks(SOURCE, 6).moments[5], one_blas_thread()(SOURCE.block)(5).moments[0]
    )


def test_an_interrupted_run_resumes_to_the_same_blocks(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        capture_blocks(SOURCE, 40, Bench(stop_at=31), tmp_path)
    rest = Bench()
    resumed, whole = capture_blocks(SOURCE, 40, rest, tmp_path), capture_blocks(SOURCE, 40, Bench())
    assert rest.sends == 9
    assert np.array_equal(resumed.moments, whole.moments)
    assert np.array_equal(resumed.features, whole.features)


def test_a_damaged_part_is_captured_again(tmp_path):
    whole = capture_blocks(SOURCE, 30, Bench(), tmp_path)
    max(tmp_path.iterdir()).write_bytes(b"torn")
    rest = Bench()
    assert np.array_equal(capture_blocks(SOURCE, 30, rest, tmp_path).moments, whole.moments)
    assert rest.sends == 5


def test_stale_captures_are_replaced_and_a_stuck_medium_is_an_error():
    bench = Bench(stale=(1, 2))
    assert (len(capture_blocks(SOURCE, 3, bench)), bench.sends) == (3, 5)
    with pytest.raises(DmfError, match=r"in a row were unfit.*what was just sent"):
        capture_blocks(SOURCE, 3, Bench(stale=range(1, 99)))


def test_no_channel_drives_a_medium_past_its_nominal_level():
    bench = Bench()
    capture_blocks(block_source(LINK, "dmf", 0), 40, bench)
    assert 0.9 < bench.loudest < 1.001
