import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dmf.files.table.layout import Layout
from dmf.files.table.values import parse_plain
from dmf.files.text import to_number

quick = settings(deadline=None, derandomize=True, database=None, max_examples=200)
numbers = st.floats(1e-30, 1e30) | st.floats(-1e30, -1e-30) | st.just(0.0)
delimiters = st.sampled_from([",", ";", "\t", " "])


@quick
@given(
    st.lists(st.tuples(numbers, numbers), min_size=1, max_size=5),
    st.sampled_from(["{!r}", "{:.18e}", "{:+.5E}", "{:14.6f}", "{:.0f}"]),
    delimiters,
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_printed_number_is_parsed_to_its_value(rows, form, delimiter, ending):
    cells = [[form.format(value) for value in row] for row in rows]
    text = "".join(delimiter.join(row) + ending for row in cells)
    columns, lines = parse_plain(text.encode(), Layout("", f"0.5{delimiter}0.5\n"))
    assert lines == len(rows)
    np.testing.assert_allclose(np.transpose(columns), np.array(cells, float), rtol=1e-12)


@settings(quick, max_examples=1500)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["1", "5.5", "-2e3", "1", "", " ", '"', "#", "x", "\0", '"9"', "1,5"]), max_size=4
        ),
        max_size=3,
    ),
    delimiters,
)
def test_the_fast_way_gives_up_or_agrees_with_the_slow_one(rows, delimiter):
    layout, lines = Layout("", f"a{delimiter}0.5\n"), [delimiter.join(row) for row in rows]
    if parsed := parse_plain("\n".join([*lines, ""]).encode(), layout):
        assert parsed[0][0].tolist() == [to_number(cell) for line in lines for cell in layout.cells(line)]
