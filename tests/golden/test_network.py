import json

import numpy as np
import pytest

from dmf.golden.formats import FEATURE, TAP
from dmf.golden.network import IntegerNetwork, required
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from tests.golden.networks import RandomNetwork


@pytest.mark.parametrize("coefficients", [0, 10])
def test_tensors_and_json_keep_the_network(coefficients):
    made = RandomNetwork(coefficients=coefficients)
    tensors, description = made.integer.to_tensors()
    again = IntegerNetwork.from_tensors(tensors, json.loads(json.dumps(description)))
    for features in FEATURE.quantise(made.features[:5]):
        assert all(map(np.array_equal, again.predict(features), made.integer.predict(features)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda tensors, _: tensors.pop("biases1"),
        lambda tensors, _: tensors.update(weights0=tensors["weights0"] * 4),
        lambda tensors, _: tensors.update(weights0=tensors["weights0"] + 0.5),
        lambda tensors, _: tensors.update(weights1=tensors["weights1"][:, 1:]),
        lambda tensors, _: tensors.update(basis=tensors["basis"][1:]),
        lambda tensors, _: tensors.update(feature_shifts=0 * tensors["feature_shifts"]),
        lambda _, description: description.update(input=["18>; int", 14, True]),
        lambda _, description: description.update(layers=[]),
        lambda _, description: description["layers"][0].update(output=[17, 13, True]),
        lambda _, description: description["layers"][0].update(weights=[18, 13, False]),
    ],
)
def test_a_damaged_network_is_refused(damage):
    tensors, description = RandomNetwork().integer.to_tensors()
    damage(tensors, description)
    with pytest.raises(DmfError, match="damaged"):
        IntegerNetwork.from_tensors(tensors, description)


def test_the_worst_input_fits_each_accumulator():
    network = RandomNetwork().integer
    for layer, source in zip(network.layers, network.formats, strict=False):
        form = layer.accumulator(source)
        ends = layer.weights * source.lowest, layer.weights * source.highest
        assert (np.maximum(*ends).sum(axis=1) + layer.biases).max() <= form.highest
        assert (np.minimum(*ends).sum(axis=1) + layer.biases).min() >= form.lowest


def test_the_papers_pair_has_unit_norm():
    made = RandomNetwork(coefficients=0)
    taps, feedback = made.integer.predict(FEATURE.quantise(made.features[0]))
    assert np.linalg.norm(TAP.to_float(taps), axis=1) == pytest.approx(1, abs=1e-4)
    assert not feedback.any()


def test_a_missing_network_is_explained_by_its_link():
    with pytest.raises(DmfError, match="64-QAM"):
        required(None, LinkConfig(qam=32))
