import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmf.golden.formats import CONVERTER_RMS, FIR_IN, LAYOUTS, Format, digitise, tap_rows

quick = settings(max_examples=60, deadline=None, derandomize=True)


@quick
@given(
    st.integers(-(2**30), 2**30), st.integers(0, 24), st.integers(2, 24), st.integers(0, 24), st.booleans()
)
def test_requantising_rounds_half_up_and_saturates(code, source_fraction, width, fraction, signed):
    exact = math.floor(Fraction(code * 2**fraction, 2**source_fraction) + Fraction(1, 2))
    lowest, highest = (-(2 ** (width - 1)), 2 ** (width - 1) - 1) if signed else (0, 2**width - 1)
    got = Format(width, fraction, signed).requantise(np.array([code]), source_fraction)
    assert got == min(max(exact, lowest), highest)


@quick
@given(st.sampled_from(list(LAYOUTS.values())), st.integers(0, 2**256))
def test_packing_undoes_unpacking(layout, bits):
    word = bits % 2 ** sum(field.width * field.count for field in layout.fields.values())
    assert layout.pack(**layout.unpack(word)) == word


def test_the_firs_word_keeps_its_documented_layout():
    word = FIR_IN.pack(samples=[1, 0, 0, -1], start=1, lane=2, row=3, taps=[0] * 7 + [1])
    assert word == 1 | 0xFFFF << 48 | 1 << 64 | 2 << 65 | 3 << 72 | 1 << 88 + 7 * 18
    assert FIR_IN.width == 232


def test_rows_interleave_the_branches_and_pad_with_zeros():
    rows = tap_rows(np.array([[1, 2, 3, 4, 5], [-1, -2, -3, -4, -5]]))
    assert rows.tolist() == [[1, -1, 2, -2, 3, -3, 4, -4], [5, -5, 0, 0, 0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("level", "kind"), [(1e-30, "f4"), (1e30, "f4"), (1e-200, "f8"), (7000, "i2"), (1e8, "i4")]
)
def test_any_level_digitises_to_the_same_codes(level, kind):
    wave = np.sin(np.arange(1000) / 3)
    codes = digitise((level * (wave + 2)).astype(kind))
    assert np.abs(codes - (wave - wave.mean()) / wave.std() * CONVERTER_RMS).max() < 1


def test_converter_codes_and_silence_are_left_alone():
    assert digitise(np.array([-8192, 5, 8191])).tolist() == [-8192, 5, 8191]
    assert not digitise(np.full(9, 2.5)).any()
