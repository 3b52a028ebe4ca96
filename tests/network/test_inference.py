import numpy as np
import pytest

from dmf import LinkConfig
from dmf.link.pulse import matched_taps
from dmf.network.inference import INPUT_LIMIT, Network, predict
from dmf.network.model import Model

LINK = LinkConfig()


def constant_network(outputs, basis=None):
    return Network(np.zeros(16), np.ones(16), (np.zeros((len(outputs), 16)),), (np.asarray(outputs),), basis)


def test_the_paper_model_deforms_the_cmf_and_normalises_each_branch():
    deformation = np.random.default_rng(0).normal(0, 0.1, 384)
    taps, feedback = predict(Model("paper", LINK, constant_network(deformation)), np.zeros(16))
    i, q = matched_taps(LINK).real + deformation[:192], matched_taps(LINK).imag + deformation[192:]
    assert taps == pytest.approx(i / np.linalg.norm(i) + 1j * q / np.linalg.norm(q))
    assert feedback.shape == (0,)


def test_the_dmf_model_expands_its_basis_and_gives_feedback():
    basis = np.random.default_rng(0).normal(size=(2, 192))
    taps, feedback = predict(Model("dmf", LINK, constant_network(np.arange(16.0), basis)), np.zeros(16))
    assert taps == pytest.approx(2j * basis[0] + (1 + 3j) * basis[1])
    assert feedback == pytest.approx(np.arange(4, 10) + 1j * np.arange(10, 16))


def test_inputs_are_clipped_and_only_hidden_layers_are_rectified():
    network = Network(np.ones(16), np.full(16, 2.0), (np.eye(16), -np.eye(16)), (np.zeros(16), np.zeros(16)))
    assert network.forward(np.r_[2, 1e9, np.zeros(14)]) == pytest.approx(
        np.r_[-2, -INPUT_LIMIT, np.zeros(14)]
    )
