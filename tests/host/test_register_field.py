import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmf_host.register_field import Field


@settings(derandomize=True, deadline=None)
@given(st.data(), st.integers(1, 32), st.booleans())
def test_a_placed_value_reads_back_among_other_fields(data, width, signed):
    field = Field(0x10, data.draw(st.integers(0, 32 - width)), width, "rw", signed=signed)
    lowest = -(1 << width - 1) * signed
    value = data.draw(st.integers(lowest, lowest + (1 << width) - 1))
    others = 0xFFFFFFFF & ~((1 << width) - 1 << field.lsb)
    assert field.read({0x10: field.placed(value) | others}.get) == value
    for outside in (lowest - 1, lowest + (1 << width)):
        with pytest.raises(ValueError, match="does not fit"):
            field.placed(outside)


def test_a_wide_value_has_its_low_word_first():
    assert Field(0x20, 0, 64, "r", count=2).read({0x28: 5, 0x2C: 7}.get, 1) == 7 << 32 | 5
