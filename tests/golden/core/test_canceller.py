import numpy as np
import pytest

import dmf
from dmf.golden.core import dimensions as d
from dmf.golden.core.canceller import CancellerBlock, tables
from dmf.golden.core.settings import QAM_ORDERS
from tests.golden.core.cancellers import (
    SHAPE,
    distorted_symbols,
    distortion,
    extreme_weights,
    random_levels,
    random_weights,
    sliced_from,
)

SIZE = d.dimensions(dmf.LinkConfig())
LATE = d.LOOK_AHEAD_SYMBOLS


def output(sliced, qam, weights=None, size=SIZE, pieces=1):
    block = CancellerBlock(size, QAM_ORDERS.index(qam))
    if weights is not None:
        block.load(weights)
    for piece in np.array_split(sliced, pieces):
        block.push(piece)
    return np.stack([sliced["output_i"], sliced["output_q"]], axis=1)[LATE:], block


def test_a_table_holds_each_weight_times_its_level():
    weights = np.zeros(SHAPE, int)
    weights[2, 5] = 64, -640
    weights[3, 0] = 2047, 2047
    assert tables(weights)[2, 0, :, 5].tolist() == [70 + level for level in range(-7, 8, 2)]
    assert tables(weights)[3, [0, 7], [0, 7], 0].tolist() == [-256, 255]


@pytest.mark.parametrize("qam", QAM_ORDERS)
@pytest.mark.parametrize("samples_per_symbol", [16, 24])
def test_the_distortion_that_the_weights_describe_is_removed_exactly(qam, samples_per_symbol):
    size = d.dimensions(dmf.LinkConfig(symbol_rate_hz=3.7e9 / 3 / samples_per_symbol, carrier_hz=60e6))
    rng = np.random.default_rng(qam)
    weights, levels = random_weights(rng, qam), random_levels(rng, qam, 1000)
    weights[d.OUTPUT_ROW] //= 3  # so that no first decision is wrong
    clean, added = levels << d.LEVEL_SHIFT, distortion(size, weights, levels)
    found, block = output(sliced_from(clean + added), qam, weights, size, pieces=7)
    assert added.std() > 10
    assert np.array_equal(found[d.TRIAL_SYMBOLS :], clean[d.TRIAL_SYMBOLS : -LATE])
    assert np.array_equal(found[: d.TRIAL_SYMBOLS - 1], (clean + added)[: d.TRIAL_SYMBOLS - 1])
    assert block["error_after"] < block["error_before"] / 100


@pytest.mark.parametrize("seed", range(12))
def test_no_weights_and_harmful_weights_change_no_symbol(seed):
    rng, qam = np.random.default_rng(seed), QAM_ORDERS[seed % 3]
    good = random_weights(rng, qam)
    sliced = distorted_symbols(rng, SIZE, qam, good, 2000)
    opposite = good.copy()
    opposite[d.OUTPUT_ROW] *= -1
    for weights in (None, 0 * good, extreme_weights(rng), opposite):
        found, block = output(sliced, qam, weights)
        assert np.array_equal(found, np.stack([sliced["i"], sliced["q"]], axis=1)[:-LATE])
        assert (block["corrected"], block["judged"]) == (0, 2000 - LATE)
