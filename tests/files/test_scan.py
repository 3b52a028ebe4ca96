import math
import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dmf.files.scan import scan_rows
from dmf.files.text import split_cells, to_number

quick = settings(deadline=None, derandomize=True, database=None, max_examples=300)
numbers = st.floats(1e-30, 1e30) | st.floats(-1e30, -1e-30) | st.just(0.0)


@quick
@given(
    st.lists(st.tuples(numbers, numbers), min_size=1, max_size=5),
    st.sampled_from(["{!r}", "{:.18e}", "{:+.5E}", "{:14.6f}", "{:.0f}", "{:.40f}"]),
    st.sampled_from([",", ";", "\t", " "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_printed_number_scans_to_its_value(rows, form, delimiter, ending):
    cells = [[form.format(value) for value in row] for row in rows]
    text = "".join(delimiter.join(row) + ending for row in cells)
    scanned = scan_rows(text.encode(), delimiter, [0, 1], math.nan)
    if re.search(r"(?<![.\d])\d{19}", text):  # more whole digits than an int64 holds go the slow way
        assert scanned is None
        return
    values, lines = scanned
    assert lines == len(rows)
    np.testing.assert_allclose(values.T, [[float(cell) for cell in row] for row in cells], rtol=1e-15)


@settings(quick, max_examples=2000)
@given(
    st.text('0159.,;-+e "\tx', max_size=9),
    st.sampled_from([",", ";", "\t", " "]),
    st.sampled_from(["", "\n" * 9]),
)
def test_the_fast_way_gives_up_or_agrees_with_the_slow_one(line, delimiter, padding):
    if scanned := scan_rows(f"{line}\n{padding}".encode(), delimiter, [1], math.nan):
        slow = [to_number(cell) for cell in split_cells(line, delimiter)[1:2] if cell]
        np.testing.assert_allclose(scanned[0][0], np.array(slow, float), rtol=1e-15)
