import numpy as np
import pytest

from dmf.golden.fir import filter_symbols
from dmf.golden.formats import FIR_IN, FIR_OUT, LANES, tap_rows
from dmf.golden.geometry import Geometry
from dmf_hls.catalogue import FIR
from dmf_hls.vectors import Vectors, fir_vectors
from sim.design import design
from sim.kernels.streams import Play, check, interrupted


@pytest.mark.parametrize("latency", [1, 37])
def test_idle_input_crossed_with_back_pressure(latency):
    rng = np.random.default_rng(2)
    plays = [Play(fir_vectors(design().link, 600, rng), idle, stall) for idle in (0, 50) for stall in (0, 70)]
    check(design(), FIR, *plays, latency=latency)


def test_a_reset_forgets_the_symbols_in_flight():
    vectors = fir_vectors(design().link, 200, np.random.default_rng(3))
    first_start = next(
        n for n, word in enumerate(vectors.stimulus) if FIR_IN.unpack(int.from_bytes(word))["start"]
    )
    check(design(), FIR, interrupted(vectors, first_start + Geometry(design().link).rows - 1), Play(vectors))


def test_a_broken_rule_marks_exactly_the_symbols_that_it_touches():
    link, rng = design().link, np.random.default_rng(4)
    rows, engines = Geometry(link).rows, Geometry(link).fir_engines
    taps = rng.integers(-30_000, 30_000, (2, link.tap_count), np.int32)
    samples = rng.integers(-8000, 8000, 9 * link.tap_count, np.int16)
    words = np.arange(len(samples) // LANES)
    # The same taps are written again, to one row, while the evenly spaced symbols are in flight.
    rewrite = 3 * rows + 1
    spaced = np.arange(rows + 4, 5 * rows, Geometry(link).symbol_words)
    crowded = 7 * rows + np.arange(engines + 1)  # the last takes the first one's engine
    stimulus = FIR_IN.pack_words(
        samples=samples.reshape(-1, LANES),
        start=np.isin(words, [*spaced, *crowded]),
        write=(words < rows) | (words == rewrite),
        row=words % rows,
        taps=tap_rows(taps)[words % rows],
    )
    finished = np.r_[spaced, crowded[1:]]
    faults = ((finished <= rewrite) & (rewrite <= finished + rows)) | (finished == crowded[-1])
    i, q = filter_symbols(samples, finished * LANES, taps).T
    check(design(), FIR, Play(Vectors(stimulus, FIR_OUT.pack_words(i=i, q=q, fault=faults))))


def test_100000_outputs_with_swaps_gaps_and_full_scale():
    rng = np.random.default_rng(1)
    steady, gapped = (fir_vectors(design().link, symbols, rng) for symbols in (70_000, 30_000))
    check(design(), FIR, Play(steady), Play(gapped, idle_percent=20))
