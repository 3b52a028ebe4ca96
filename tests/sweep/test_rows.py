import math

import numpy as np
import pytest

import dmf
from dmf.files.captures import Capture
from dmf.link.fec import Fec
from dmf.link.playback import Playback
from dmf.measure.confidence import ber_bounds, evm_bounds
from dmf.plots.sweeps import plot_sweep
from dmf.sweep.convergence import learning_curves, symbols_to_converge
from dmf.sweep.pooling import choose_axes, pool
from dmf.sweep.rows import Scorer

LINK = dmf.LinkConfig(frame_symbols=3000)


def rows_at(esn0_db, scorer, frames=1, known=None):
    return scorer.rows(
        LINK, Capture(Playback(dmf.Simulator(LINK, esn0_db=esn0_db), frames).read(), known=known)
    )


def test_bounds_have_their_textbook_values():
    assert ber_bounds(0, 10**6) == pytest.approx((0, 3.689e-6), rel=1e-3)
    assert ber_bounds(10, 100) == pytest.approx((0.0490, 0.1762), rel=1e-3)
    assert evm_bounds(10, 10_000) == pytest.approx((9.903, 10.099), rel=1e-3)


def test_the_bounds_hold_the_theoretical_snr_and_ber():
    (row,) = rows_at(8, Scorer(("cmf",)), frames=3)
    assert row["ber_low"] < math.erfc(10**0.4 / math.sqrt(2)) / 2 < row["ber_high"]
    assert row["snr_low"] < 8 < row["snr_high"]
    assert row["net_rate_bps"] == 0


@pytest.mark.parametrize("train", [64, 500])
def test_training_symbols_are_neither_scored_nor_in_the_net_rate(train):
    (row,) = rows_at(25, Scorer(train_symbols=train, fec=Fec(1e-3, 20)))
    assert row["bits"] == 2 * (3000 - train)
    assert row["net_rate_bps"] == pytest.approx(2 * LINK.symbol_rate_hz * (1 - train / 3000) / 1.2, rel=1e-4)


def test_with_only_a_preamble_the_ber_is_marked_as_an_estimate_and_the_oracles_refuse():
    row, oracle = rows_at(12, Scorer(("dmf", "oracle-linear")), known=dmf.frame_symbols(LINK)[:64])
    assert (row["ber_kind"], row["ber_high"], row["evm_reference"]) == ("estimated", None, "decisions")
    assert oracle["status"] == "failed"


def test_feedback_converges_through_a_band_limit_and_the_cmf_never_does():
    counts = (512, 2048)
    curves = learning_curves(dmf.Simulator(LINK, dmf.band_limit(LINK, 0.6)), Scorer(("cmf", "dmf")), counts)
    assert min(curves["cmf"]) > 4
    assert 0.97 < curves["dmf"][1] < 1.1
    assert symbols_to_converge(counts, curves["cmf"]) is None
    assert symbols_to_converge((1, 2, 3, 4), (1.0, 1.5, 1.05, 1.0)) == 3


def test_curves_part_by_what_differs_and_pool_the_repeats():
    conditions = [
        {
            "file": f"{lamp}{metres}{run}",
            "run": run,
            "metres": metres,
            "lamp": lamp,
            "far": str(metres == "9"),
        }
        for run in "1234"
        for metres in "159"
        for lamp in ("red", "$x^$")
    ]
    assert choose_axes(conditions, files=["file"]) == ("metres", ["lamp"])
    (good,), (failed,) = rows_at(8, Scorer(("cmf",))), Scorer(("cmf",)).failed_rows(LINK, "")
    assert pool([good, good, failed]).bits == 2 * good["bits"]
    figure = plot_sweep([row | good for row in conditions], "metres", ["lamp"], Fec(2e-2))
    figure.draw_without_rendering()
    evm, ber = figure.axes
    assert [line.get_xdata().tolist() for line in evm.lines] == [[1, 5, 9]] * 2
    assert np.all(np.equal(ber.lines[-1].get_ydata(), 2e-2))


def test_a_reception_plots_its_own_symbols():
    result = dmf.Receiver(LINK).receive(Playback(dmf.Simulator(LINK)).read())
    np.testing.assert_array_equal(result.plot().axes[0].lines[0].get_xdata(), result.symbols.real)


def test_a_capture_that_loses_symbols_fails_the_fec_limit_and_one_that_ends_early_is_marked():
    samples = Playback(dmf.Simulator(LINK), 8).read()
    gappy, short = samples.copy(), samples.copy()
    gappy[len(samples) // 2 :][: len(samples) // 4] = short[len(samples) // 2 :] = 0
    (lossy,), (ended,) = (Scorer().rows(LINK, Capture(each)) for each in (gappy, short))
    assert lossy["ber"] == pytest.approx(lossy["lost_share"] / 2, rel=0.01)
    assert lossy["ber_low"] <= lossy["ber"] < lossy["ber_high"]
    assert (lossy["lost_share"] > 0.2, lossy["net_rate_bps"], lossy["signal_ends_early"]) == (True, 0, False)
    assert (ended["ber"], ended["signal_ends_early"]) == (0, True)
    figure = plot_sweep([lossy | {"x": 1}, ended | {"x": 2}], "x", [], Fec())
    assert figure.axes[1].lines[0].get_ydata()[0] == pytest.approx(lossy["ber"])
    assert "signal ends early" in [text.get_text() for text in figure.legends[0].texts]
