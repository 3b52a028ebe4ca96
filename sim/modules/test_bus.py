"""Between the host and the core: the bus, the clock crossing and the log of predictions."""

import numpy as np
import pytest

from dmf.golden.formats import FEATURE, FEATURE_COUNT, FEEDBACK_TAPS, LANES, TAP
from sim.modules.checks import assert_all_equal, assert_equal, chance, full_range, placed
from sim.modules.module import Module


@pytest.mark.parametrize(("source_odds", "sink_odds"), [(1, 1), (1, 0.2), (0.2, 1), (0.5, 0.5)])
def test_crossing(source_odds, sink_odds, rng):
    """Each clock ticks at random."""
    module, clocks = Module("dmf_crossing", seed=int(9 * source_odds + 5 * sink_odds), DATA_W=16), 4000
    source, sink, valid, ready = chance(
        rng, np.array([[source_odds], [sink_odds], [0.5], [0.3]]), (4, clocks)
    )
    words = full_range(rng, 16, clocks)
    valid[-300:] = False
    out = module.play(s_clk=source, m_clk=sink, s_axis_tdata=words, s_axis_tvalid=valid, m_axis_tready=ready)
    sent = words[source & valid & (out["s_axis_tready"] == 1)]
    assert_equal(out.signed("m_axis_tdata")[sink & ready & (out["m_axis_tvalid"] == 1)], sent)
    assert len(sent) > 100


def test_axi_lite(rng):
    """A read and a write wait together, so they take turns. Some accesses are cut short by a reset."""
    module, last_wrote = Module("dmf_axi_lite"), False
    module.play(1, s_axi_aresetn=0)
    for _ in range(200):
        has_address, has_data, reads = chance(rng, 0.7, 3)
        if not (reads or (has_address and has_data)):
            out = module.play(
                3, s_axi_aresetn=1, s_axi_awvalid=has_address, s_axi_wvalid=has_data, s_axi_arvalid=0
            )
            assert not out["s_cpuif_req"].any()
            continue
        writes = has_address and has_data and not (reads and last_wrote)
        (write_at, read_at), (data, answer), strobes = (
            rng.integers(1 << 16, size=2),
            rng.integers(1 << 32, size=2),
            rng.integers(16),
        )
        acknowledged, taken = np.cumsum(rng.integers(1, 4, 2)) + 1
        clocks = rng.integers(1, taken + 1) if chance(rng, 0.3) else taken + 1
        rows = np.arange(clocks)
        out = module.play(
            s_axi_aresetn=1,
            s_axi_awvalid=has_address & ((rows < 2) | (not writes)),
            s_axi_wvalid=has_data & ((rows < 2) | (not writes)),
            s_axi_arvalid=reads & ((rows < 2) | writes),
            s_axi_awaddr=write_at,
            s_axi_araddr=read_at,
            s_axi_wdata=data,
            s_axi_wstrb=strobes,
            s_cpuif_wr_ack=writes & (rows == acknowledged),
            s_cpuif_rd_ack=(not writes) & (rows == acknowledged),
            s_cpuif_rd_data=answer * (rows == acknowledged),
            s_axi_bready=(rows == taken) | (not writes) | (rows < 2),
            s_axi_rready=(rows == taken) | writes | (rows < 2),
        )
        asked, answered = rows == 1, rows > acknowledged
        expected = {"s_cpuif_req": asked, "s_axi_awready": asked & writes, "s_axi_wready": asked & writes}
        expected |= {
            "s_axi_arready": asked > writes,
            "s_axi_bvalid": answered & writes,
            "s_axi_rvalid": answered > writes,
        }
        assert_all_equal(out, expected | {"s_axi_bresp": 0 * rows, "s_axi_rresp": 0 * rows})
        assert_equal(out["s_cpuif_addr"] * (rows > 0), ((write_at if writes else read_at) & ~3) * (rows > 0))
        assert_equal(out["s_cpuif_req_is_wr"], np.where(rows > 0, writes, last_wrote))
        assert_equal(out["s_cpuif_wr_data"] * asked, data * asked)
        assert_equal(
            out.unsigned("s_cpuif_wr_biten", 4) * asked[:, None],
            np.outer(asked, 255 * (strobes >> np.arange(4) & 1)),
        )
        assert_equal(out["s_axi_rdata"] * out["s_axi_rvalid"], answer * (answered > writes))
        last_wrote = writes and clocks > taken
        if clocks <= taken:
            module.play(1, s_axi_aresetn=0)
            module.set(s_cpuif_wr_ack=0, s_cpuif_rd_ack=0)


def test_prediction_log(link, rng):
    """A latch comes between predictions, or at any clock of one. Some follow a reset in mid-prediction."""
    module, rows = Module("dmf_prediction_log"), -(-(link.tap_count + FEEDBACK_TAPS) // LANES)
    length = FEATURE_COUNT + rows + 3
    taken = {
        "feature_taken": np.arange(length) < FEATURE_COUNT,
        "row_taken": placed(1, np.arange(rows) + FEATURE_COUNT + 1, length),
    }
    for _ in range(12):
        cut = rng.choice([3, FEATURE_COUNT + 5, length])
        module.play(latch=1, **{name: each[:cut] for name, each in taken.items()})
        module.reset()
        out = module.play(4, latch=[0, 1], feature_taken=0, row_taken=0)
        assert_all_equal(out, {"busy": [0, 0, 1, 0], "predictions": [0] * 4})
        shown, shown_count = None, 0
        for count in range(1, 6):
            features, taps = (
                full_range(rng, FEATURE.width, length),
                full_range(rng, TAP.width, (length, 2 * LANES)),
            )
            latch = rng.choice([0, rng.integers(length - 2), length - 3, -1]) if shown else 0
            out = module.play(feature=features, row=taps, latch=np.arange(length) == latch, **taken)
            assert_equal(
                out["busy"], (np.arange(length) > latch) & (np.arange(length) < length - 1) & (latch >= 0)
            )
            if latch >= 0:
                shown, shown_count = (features[:FEATURE_COUNT], taps[FEATURE_COUNT + 1 : -2].ravel()), count
                module.play(3, latch=np.ones(1))
            addresses = rng.permutation(len(shown[1]))
            out = module.play(
                len(addresses) + 2, feature_address=addresses % FEATURE_COUNT, tap_address=addresses
            )
            assert_equal(out.signed("feature_value")[2:], shown[0][addresses % FEATURE_COUNT])
            assert_equal(out.signed("tap_value")[2:], shown[1][addresses])
            assert out["predictions"][-1] == shown_count
