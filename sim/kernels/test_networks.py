import numpy as np
import pytest

from dmf_hls.catalogue import PAPER_NETWORK, PREDICTOR
from dmf_hls.vectors import network_vectors
from sim.design import design
from sim.kernels.streams import Play, check, interrupted


@pytest.mark.parametrize("kernel", [PREDICTOR, PAPER_NETWORK], ids=lambda kernel: kernel.name)
def test_200_vectors_then_gaps_back_pressure_and_a_reset(kernel):
    rng, network = np.random.default_rng(1), design().network(kernel)
    many, few = network_vectors(network, 200, rng), network_vectors(network, 10, rng)
    check(design(), kernel, Play(many), interrupted(few, 7), Play(few, idle_percent=40, stall_percent=40))
