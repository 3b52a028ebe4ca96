from dataclasses import replace

import numpy as np
import pytest

import dmf
from dmf.dsp.fir import filter_pair
from dmf.engines.paper_fixed import predict_taps, run_filter
from dmf.files.models import packaged_model
from dmf.link.channels import PAPER_CUTOFFS, band_limit
from dmf.link.errors import DmfError
from dmf.link.pulse import matched_taps, modulate
from dmf.link.qam import random_symbols
from dmf.link.simulator import Simulator

LINK = dmf.LinkConfig()


def frame(cutoff, esn0_db, seed):
    rng = np.random.default_rng(seed)
    sent = random_symbols(LINK, 10_000, rng)
    medium = Simulator(LINK, band_limit(LINK, cutoff), esn0_db, seed=rng)
    return medium.send(modulate(LINK, sent), 245_000, start=-rng.uniform(500, 3000)), sent


@pytest.mark.parametrize("esn0_db", [15, 25])
@pytest.mark.parametrize("cutoff", PAPER_CUTOFFS)
def test_the_integer_chain_is_within_3_percent_of_float(cutoff, esn0_db):
    frames = [frame(cutoff, esn0_db, seed) for seed in range(3)]
    exact, fixed = (
        np.mean([dmf.Receiver(LINK, "paper", fixed=fixed).receive(x, sent).evm_percent for x, sent in frames])
        for fixed in (False, True)
    )
    assert fixed != exact
    assert fixed == pytest.approx(exact, rel=0.03)


def test_the_taps_do_not_depend_on_level_or_dc():
    samples, _ = frame(0.6, 25, 0)
    plain, moved = (predict_taps(packaged_model("paper"), x) for x in (samples, 1e-3 * samples + 0.02))
    assert moved == pytest.approx(plain, abs=2e-3)


def test_the_filter_is_the_float_one_to_within_its_rounding():
    samples = 0.01 * np.random.default_rng(0).standard_normal(5000, np.float32)
    exact = filter_pair(samples, matched_taps(LINK), LINK.samples_per_symbol) / 0.01
    assert run_filter(LINK, matched_taps(LINK), samples, 0.01) == pytest.approx(exact, abs=3e-3)


def test_a_model_with_no_integer_network_is_refused():
    with pytest.raises(DmfError, match="no integer network"):
        predict_taps(replace(packaged_model("paper"), integer=None), np.zeros(9))
