import numpy as np
import pytest

from dmf.golden.formats import FEATURE, FEEDBACK, TAP
from tests.golden.networks import RandomNetwork


@pytest.mark.parametrize("output_size", [1e-3, 0.1, 300])
@pytest.mark.parametrize(("hidden", "input_limit"), [((256,), np.inf), ((64, 64), 1.5)])
def test_formats_follow_the_trained_range(hidden, input_limit, output_size):
    made = RandomNetwork(hidden, coefficients=0, output_size=output_size, input_limit=input_limit)
    exact = made.outputs(made.features)
    got = made.integer.formats[-1].to_float(made.integer.outputs(FEATURE.quantise(made.features)))
    assert np.linalg.norm(got - exact) < 3e-3 * np.linalg.norm(exact)


def test_coefficients_expand_to_the_float_networks_taps_and_feedback():
    made = RandomNetwork()
    for features in made.features[:20]:
        in_phase, quadrature, real, imaginary = np.split(made.outputs(features), [10, 20, 26])
        taps, feedback = made.integer.predict(FEATURE.quantise(features))
        taps, feedback = [1, 1j] @ TAP.to_float(taps), [1, 1j] @ FEEDBACK.to_float(feedback)
        assert taps == pytest.approx(made.offset_taps + (in_phase + 1j * quadrature) @ made.basis, abs=3e-4)
        assert feedback == pytest.approx(real + 1j * imaginary, abs=5e-4)


def test_a_constant_feature_has_no_effect_even_when_it_moves():
    made = RandomNetwork()
    features = FEATURE.quantise(made.features[0])
    moved = features + np.eye(16, dtype=int)[0] * 100_000
    assert np.array_equal(made.integer.outputs(moved), made.integer.outputs(features))
