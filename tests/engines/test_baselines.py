"""The paper's receivers, LMS, RLS and the oracles."""

from dataclasses import replace

import numpy as np
import pytest

import dmf
from dmf.files.models import packaged_model
from dmf.sweep.oracles import oracles
from tests.bench import PAPER, evm, paper_capture


@pytest.mark.parametrize("cutoff", [0.5, 0.6, 0.7, 0.9])
def test_the_deformed_pair_is_near_the_best_linear_filter(cutoff):
    capture, sent = paper_capture(0, cutoff=cutoff, count=10_000)
    best = oracles(dmf.LinkConfig(), capture, sent)
    paper, cmf = (dmf.Receiver(kind=kind).receive(capture, sent) for kind in ("paper", "cmf"))
    assert best.evm_percent("linear") < evm(paper.symbols, sent) < 1.2 * best.evm_percent("linear")
    assert paper.evm_percent == pytest.approx(evm(paper.symbols, sent), rel=1e-3)
    assert cmf.evm_percent == pytest.approx(best.evm_percent("cmf"), rel=0.03)
    assert best.evm_percent("feedback") == pytest.approx(PAPER.oracle_evm(capture, sent, 100), rel=0.02)


def test_the_papers_taps_owe_nothing_to_the_known_symbols():
    capture, sent = paper_capture(1)
    few, many = (dmf.Receiver(kind="paper").receive(capture, known).taps for known in (sent[:1024], sent))
    np.testing.assert_array_equal(few, many)


def test_the_paper_receiver_yields_to_the_cmf():
    capture, sent = paper_capture(2, cutoff=0.8)
    model = packaged_model("paper")
    spoilt = replace(model, network=replace(model.network, biases=tuple(b + 1 for b in model.network.biases)))
    paper = dmf.Receiver(kind="paper", model=spoilt).receive(capture, sent)
    cmf = dmf.Receiver(kind="cmf").receive(capture, sent)
    np.testing.assert_array_equal(paper.symbols, cmf.symbols)
    assert "yielded" in paper.notes[0]


def test_a_model_for_another_link_is_refused():
    with pytest.raises(dmf.DmfError, match="carrier_hz"):
        dmf.Receiver(dmf.LinkConfig(carrier_hz=60e6), "paper")


@pytest.mark.parametrize(("kind", "limit"), [("rls", 1.05), ("lms", 1.15)])
@pytest.mark.parametrize("ppm", [0, -100])
def test_classical_equalisers_are_fair_rivals(kind, limit, ppm):
    steady, sent = paper_capture(3, 16, 0.6, 28, count=10_000)
    result = dmf.Receiver(dmf.LinkConfig(qam=16), kind).receive(
        paper_capture(3, 16, 0.6, 28, 10_000, ppm)[0], sent[:64]
    )
    assert evm(result.symbols, sent) < limit * PAPER.oracle_evm(steady, sent, 100)
