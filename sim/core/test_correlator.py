"""The correlator's sums. The whole core shows only where their peak lies, which a wrong sum may not move."""

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

from dmf.golden.core.dimensions import MIXED_W, PREAMBLE_SYMBOLS
from dmf.golden.geometry import Geometry
from sim.design import design

LATENCY = 2


def test_correlator(tmp_path):
    from firmware import sources
    from sim.runner import simulate

    model, wanted = design().model("dmf"), ("dmf_core_pkg", "dmf_core_types_pkg", "dmf_correlator")
    files = [path for path in sources.write_sources(model, tmp_path) if path.stem in wanted]
    simulate("dmf_correlator", "sim.core.test_correlator", [design().package, *files])


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def each_sum_is_the_input_times_the_conjugate_signs(dut):
    rng, words = np.random.default_rng(0), Geometry(design().link).symbol_words
    negative = rng.integers(2, size=(PREAMBLE_SYMBOLS, 2))
    signs = np.zeros((PREAMBLE_SYMBOLS - 1) * words + 1, complex)
    signs[::words] = (1 - 2 * negative) @ [1, 1j]
    mixed = rng.integers(-(1 << MIXED_W - 1), 1 << MIXED_W - 1, (4 * len(signs), 2))
    mixed[-len(signs) :: words] = (1 - 2 * negative) * ((1 << MIXED_W - 1) - 1)  # a match at full scale

    dut.negative.value = sum(int(bit) << place for place, bit in enumerate(negative.ravel()))
    Clock(dut.clk, 1, "ns", impl="gpi").start()
    found = []
    for i, q in [*mixed.tolist(), *[(0, 0)] * LATENCY]:
        await FallingEdge(dut.clk)
        dut.i.value, dut.q.value = i, q
        found.append(complex(dut.match_i.value.to_signed(), dut.match_q.value.to_signed()))
    assert np.array_equal(found[len(signs) - 1 + LATENCY :], np.correlate(mixed @ [1, 1j], signs))
