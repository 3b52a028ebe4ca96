import numpy as np
import pytest
import torch

from dmf import DmfError, LinkConfig, Receiver, Simulator, band_limit, frame_symbols, modulate
from dmf.files.models import packaged_model
from dmf.learn.gather import capture_blocks
from dmf.learn.layers import standardiser
from dmf.learn.paper import fit_paper
from dmf.learn.training import block_count, block_source, train
from dmf.link.channels import PAPER_CUTOFFS
from dmf.network.model import Model
from dmf.sweep.oracles import oracles
from dmf_host.board import Board
from dmf_host.virtual import Fault, VirtualBoard

PAPER = LinkConfig()
SMALL = LinkConfig(2e9, 5e8, 3.5e8)


def evm_and_oracles(link, channel, esn0_db=25, **receiver):
    sent = frame_symbols(link)
    loop = modulate(link, sent)
    capture = Simulator(link, channel, esn0_db, seed=7).send(loop, len(loop) + 3000, start=-1000.4)
    return Receiver(link, **receiver).receive(capture, sent).evm_percent, oracles(link, capture, sent)


@pytest.mark.parametrize("cutoff", PAPER_CUTOFFS)
def test_the_packaged_paper_model_nears_the_linear_oracle_in_float_and_fixed(cutoff):
    exact, best = evm_and_oracles(PAPER, band_limit(PAPER, cutoff), kind="paper")
    fixed, _ = evm_and_oracles(PAPER, band_limit(PAPER, cutoff), kind="paper", fixed=True)
    assert exact < 1.05 * best.evm_percent("linear")
    assert fixed == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize(
    ("cutoff", "qam", "esn0_db"),
    [*((cutoff, 4, 25) for cutoff in PAPER_CUTOFFS), (0.5, 16, 30), (0.7, 64, 32)],
)
def test_the_packaged_dmf_model_nears_the_feedback_oracle_unaided(cutoff, qam, esn0_db):
    evm, best = evm_and_oracles(PAPER.with_qam(qam), band_limit(PAPER, cutoff), esn0_db, blind=True)
    assert evm < 1.10 * best.evm_percent("feedback")


def test_the_packaged_paper_network_has_the_papers_layers():
    assert [w.shape for w in packaged_model("paper").network.weights] == [(256, 16), (384, 256)]


def test_a_constant_feature_standardises_to_zero():
    features = np.column_stack([1 + 1e-8 * np.arange(9), np.zeros(9), 1e-9 * np.arange(9)])
    assert standardiser(features).standardise(features).std(axis=0) == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("kind", ["paper", "dmf"])
def test_the_seed_alone_decides_the_model(kind):
    state = torch.get_rng_state()
    first, again, other = (train(SMALL, kind, seed, blocks=50).model.digest for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())


def test_another_link_learns_its_own_channel_at_any_gain():
    channel = 1e-3 * np.convolve(band_limit(SMALL, 0.7), [1, 0, 0, 0, 0, 0.5])
    model = train(SMALL, "dmf", channels=[channel], blocks=200).model
    evm, best = evm_and_oracles(SMALL, 1e3 * channel, model=model, blind=True)
    assert model.integer is None
    assert evm < 1.1 * best.evm_percent("feedback") < 0.5 * best.evm_percent("cmf")


def test_a_model_trained_over_libiio_is_as_good_as_one_trained_offline():
    with (
        VirtualBoard(PAPER, fault=Fault("stale", after=5, count=1)) as virtual,
        Board(virtual.uri, PAPER) as board,
    ):
        blocks = capture_blocks(block_source(PAPER, "paper", 0), 200, board)
    five_passes = blocks.rows(np.arange(1000) % len(blocks))
    models = Model("paper", PAPER, fit_paper(PAPER, five_passes, 0).network), packaged_model("paper")
    for cutoff in PAPER_CUTOFFS[::2]:
        (looped, best), (offline, _) = (
            evm_and_oracles(PAPER, band_limit(PAPER, cutoff), 22, kind="paper", model=model)
            for model in models
        )
        assert looped == pytest.approx(offline, rel=0.05)
        assert looped < 1.05 * best.evm_percent("linear")


def test_a_long_filter_gets_fewer_blocks_and_what_cannot_be_trained_is_refused():
    assert block_count(PAPER, "paper") == 1000 > block_count(LinkConfig(span_symbols=32), "paper")
    with pytest.raises(DmfError, match="m-CAP needs no model"):
        train(LinkConfig(bands=(PAPER, LinkConfig(carrier_hz=2e8))))
    with pytest.raises(DmfError, match="takes 50 to"):
        train(PAPER, blocks=10**9)
    with pytest.raises(DmfError, match="passes nothing"):
        train(PAPER, channels=[np.zeros(3)])
