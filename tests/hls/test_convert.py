import re

import numpy as np
import pytest

from dmf.link.config import LinkConfig
from dmf_hls import csim
from dmf_hls.catalogue import PREDICTOR
from dmf_hls.convert import convert, layer_multipliers
from dmf_hls.project import write_project
from tests.golden.networks import RandomNetwork


def test_the_weights_that_vitis_synthesises_are_exact():
    """C simulation loads them from text files, so it never sees these headers."""
    network = RandomNetwork().integer
    files = convert(network, 20)
    for n, (layer, source) in enumerate(zip(network.layers, network.formats, strict=False)):
        weights, biases = (
            np.array(re.search(r"= \{(.*)\}", files[f"weights/{kind}{2 * n + 2}.h"])[1].split(","), float)
            for kind in "wb"
        )
        assert np.array_equal(weights, layer.weight_format.to_float(layer.weights).ravel())
        assert np.array_equal(biases, layer.accumulator(source).to_float(layer.biases))


@pytest.mark.parametrize("budget", [3, 10, 28])
def test_the_layers_stay_within_their_multipliers(budget):
    assert sum(layer_multipliers(RandomNetwork().integer, budget)) <= budget


def test_awkward_sizes_and_saturating_taps_still_equal_the_golden_model(tmp_path):
    link = LinkConfig(span_symbols=5)
    network = RandomNetwork((17,), coefficients=7, tap_count=link.tap_count, output_size=20).integer
    write_project(tmp_path, PREDICTOR, link, network)
    assert csim.simulate(tmp_path, PREDICTOR, ["-O0"])["loops"]["expand"]["multipliers"] == 16
