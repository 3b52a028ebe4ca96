import numpy as np

from dmf_hls.catalogue import FEATURES
from dmf_hls.vectors import feature_vectors
from sim.design import design
from sim.kernels.streams import Play, check, interrupted


def test_gaps_back_pressure_and_a_reset_in_mid_block():
    vectors = feature_vectors(design().link, 2, np.random.default_rng(2))
    check(design(), FEATURES, interrupted(vectors, 5000), Play(vectors, idle_percent=20, stall_percent=60))


def test_20_blocks_of_captures_and_extremes():
    check(design(), FEATURES, Play(feature_vectors(design().link, 20, np.random.default_rng(1))))
