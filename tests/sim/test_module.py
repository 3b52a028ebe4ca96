"""The quick benches' own tools."""

import numpy as np
import pytest

from sim.modules.bits import Layout
from sim.modules.checks import assert_equal, full_range
from sim.modules.module import Module


@pytest.mark.parametrize(("found", "expected"), [([], []), ([], [1]), ([1], [1, 1]), ([1, 2], [1, 3])])
def test_an_empty_short_or_wrong_output_fails(found, expected):
    with pytest.raises(AssertionError):
        assert_equal(found, expected)


def test_full_range_reaches_both_ends_and_every_length():
    values = full_range(np.random.default_rng(0), 18, 2000)
    assert (values.min(), values.max()) == (-(1 << 17), (1 << 17) - 1)
    assert {int(value).bit_length() for value in values} == set(range(19))


def test_a_struct_has_its_first_member_highest():
    layout = Layout(flag=1, pair=(-3, 2))
    bits = layout.pack(flag=1, pair=np.array([[1, -2]]))
    assert bits.tolist() == [[1, 0, 0, 0, 1, 1, 1]]
    assert layout.unpack(bits)["pair"].tolist() == [[1, -2]]


def test_registers_power_up_at_random_from_the_seed():
    first, again, other = (Module("dmf_period_counter", seed=seed).play(1)["lost"][0] for seed in (0, 0, 1))
    assert first == again != other
