"""The timeline alone: which zeros are idle, which are lost, and where frames start."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dmf
from dmf.link.known import Known
from dmf.receive.timeline import Timeline

LINK = dmf.LinkConfig(frame_symbols=1000)


def played(preambles, in_lock, row_count, loops=False, heard=(), piece=10**6):
    """The output and its framing, from the rows of preambles and the spans that were in lock."""
    pieces = []
    timeline = Timeline(LINK, Known(dmf.frame_symbols(LINK), 64, loops=loops), pieces.append)
    for row in preambles:
        timeline.mark_preamble(row)
    for row in heard:
        timeline.mark_signal(row)
    for first, stop in in_lock:
        for row in range(first, stop, piece):
            timeline.put(row, np.arange(row, min(row + piece, stop)).astype(np.complex64) + 1)
    timeline.finish(row_count)
    return np.concatenate([rows.symbols for rows in pieces]), timeline.framing()


@pytest.mark.parametrize(
    ("preambles", "in_lock", "heard", "starts", "idle", "ends_early"),
    [
        ([1000, 2000], [(0, 300), (700, 3000)], [], [0, 1000, 2000], [], False),
        ([2000], [(0, 900), (2000, 3000)], [], [0, 1000, 2000], [], False),
        ([1400], [(0, 1000), (1400, 2400)], [], [0, 1400], [[1000, 1400], [2400, 3000]], False),
        ([1400], [(0, 800), (1400, 2400)], [], [0, 1400], [[1000, 1400], [2400, 3000]], False),
        ([1000], [(0, 1500)], [], [0, 1000], [[1500, 3000]], True),
        ([1000], [(0, 1500)], [3000], [0, 1000, 2000], [], False),
    ],
    ids=["dropout", "hidden preamble", "bursts", "burst cut short", "signal ends", "lock ends"],
)
def test_zeros_are_idle_only_before_a_late_preamble_or_after_the_last_signal(
    preambles, in_lock, heard, starts, idle, ends_early
):
    _, framing = played(preambles, in_lock, 3000, heard=heard)
    assert framing.frame_starts.tolist() == starts
    assert (framing.idle_spans.tolist(), framing.signal_ends_early) == (idle, ends_early)


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 6000), max_size=8), st.integers(1, 2000), st.booleans())
def test_every_symbol_stays_on_its_row_however_it_was_cut(edges, piece, loops):
    edges = sorted({0, 6001, *edges})
    spans = list(zip(edges[::2], edges[1::2], strict=False))
    preambles = [row for row in range(1000, 6001, 1000) if any(a <= row < b for a, b in spans)]
    output, framing = played(preambles, spans, 6500, loops, piece=piece)
    expected = np.zeros(6500)
    for first, stop in spans:
        expected[first:stop] = np.arange(first, stop) + 1
    np.testing.assert_array_equal(output, expected)
    assert framing.row_count == 6500
    assert not any(output[first:stop].any() for first, stop in framing.idle_spans)
    assert not (framing.frame_starts % 1000).any()
    assert framing.idle_spans.tolist() == played(preambles, spans, 6500, loops)[1].idle_spans.tolist()
