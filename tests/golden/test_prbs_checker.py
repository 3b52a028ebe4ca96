import numpy as np
import pytest

from dmf.golden.prbs_checker import PrbsChecker
from dmf.link.config import LinkConfig
from dmf.link.frame import frame_labels

LINK = LinkConfig(qam=16, frame_symbols=264)
SENT = frame_labels(LINK)


def counts(labels, positions, locked=1, link=LINK, cuts=()):
    checker = PrbsChecker(link)
    columns = (np.split(column, cuts) for column in (labels, positions, np.broadcast_to(locked, len(labels))))
    for chunk in zip(*columns, strict=True):
        checker.check(*chunk)
    return checker.bits, checker.errors


def test_only_locked_payload_bits_count():
    positions = np.arange(3 * 264) % 264
    labels, locked = SENT[positions], np.ones(len(positions), bool)
    labels[[10, 64, 263, 400, 700]] ^= np.array([15, 1, 7, 15, 3], labels.dtype)
    locked[400] = False
    assert counts(labels, positions, locked) == (4 * (3 * 200 - 1), 1 + 3 + 2)


def test_after_a_jump_it_waits_for_the_next_payload():
    positions = np.r_[100:264, 0:114, 200:264, 0:74]
    assert counts(SENT[positions], positions) == (4 * (50 + 10), 0)


def test_a_slip_reads_as_half_the_bits_wrong():
    link = LinkConfig()
    bits, errors = counts(np.roll(frame_labels(link), 1), np.arange(link.frame_symbols), link=link)
    assert errors / bits == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_the_counts_do_not_depend_on_the_chunks(seed):
    rng = np.random.default_rng(seed)
    positions = np.cumsum(np.where(rng.random(3000) < 0.005, 90, 1)) % 264
    stream = rng.integers(16, size=3000), positions, rng.random(3000) < 0.9
    assert counts(*stream, cuts=np.sort(rng.integers(3000, size=600))) == counts(*stream) > (1000, 0)
