"""An integer network's dense layers, through hls4ml."""

import contextlib
import io
import itertools
import tempfile
from pathlib import Path
from typing import Any

from dmf.golden.formats import FEATURE_COUNT, Format
from dmf.golden.geometry import NETWORK_CLOCK_HZ
from dmf.golden.network import IntegerNetwork
from dmf.link.errors import DmfError
from dmf_hls.zcu102 import PART


def layer_multipliers(network: IntegerNetwork, budget: int) -> tuple[int, ...]:
    """The quickest sharing of `budget` multipliers among the layers.

    Each count divides its layer's outputs. That makes the reuse factor a multiple of the inputs, which
    is the form that hls4ml schedules with one plain accumulator update for each multiplier.
    """
    choices = [[n for n in range(1, budget + 1) if len(layer.biases) % n == 0] for layer in network.layers]
    return min(
        (counts for counts in itertools.product(*choices) if sum(counts) <= budget),
        key=lambda counts: (sum(reuse_factors(network, counts)), sum(counts)),
    )


def reuse_factors(network: IntegerNetwork, multipliers: tuple[int, ...]) -> list[int]:
    """The clocks that each layer takes."""
    return [layer.weights.size // count for layer, count in zip(network.layers, multipliers, strict=True)]


def convert(network: IntegerNetwork, budget: int) -> dict[str, str]:
    """The text of each file that hls4ml writes for `void network(inputs, results)`, by relative path.

    The layers go in as hls4ml's own layer list: a trip through torch's float32 would round the biases.
    """
    from hls4ml.model import ModelGraph
    from hls4ml.utils.config import create_config

    reuse = reuse_factors(network, layer_multipliers(network, budget))
    layers, settings = _describe(network, reuse)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        config = create_config(
            scratch, "network", "Vitis", part=PART, clock_period=1e9 / NETWORK_CLOCK_HZ, io_type="io_parallel"
        )
        defaults = {"Precision": "ap_fixed<18,8>", "ReuseFactor": 1, "Strategy": "Resource"}
        config["HLSConfig"] = {"Model": defaults, "LayerName": settings}
        graph = ModelGraph.from_layer_list(config, layers)
        taken = [graph.graph[f"dense{n}"].get_attr("reuse_factor") for n in range(len(reuse))]
        if taken != reuse:
            raise DmfError(f"hls4ml changed the reuse factors from {reuse} to {taken}. Install hls4ml 1.3.")
        graph.write()
        firmware = Path(scratch, "firmware")
        # Vitis has its own ap_types, which hls4ml's must not shadow.
        paths = [path for part in (".", "weights", "nnet_utils") for path in (firmware / part).glob("*.*")]
        return {path.relative_to(firmware).as_posix(): path.read_text("utf-8") for path in sorted(paths)}


def _describe(network: IntegerNetwork, reuse: list[int]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """hls4ml's list of layers, and the settings of each."""
    layers: list[dict[str, Any]] = [
        {"name": "inputs", "class_name": "InputLayer", "input_shape": [FEATURE_COUNT]}
    ]
    settings: dict[str, Any] = {"inputs": {"Precision": {"result": _fixed(network.input_format)}}}
    for n, (layer, source) in enumerate(zip(network.layers, network.formats, strict=False)):
        output, accumulator = layer.output_format, layer.accumulator(source)
        layers.append(
            {
                "name": f"dense{n}",
                "class_name": "Dense",
                "n_in": layer.weights.shape[1],
                "n_out": layer.weights.shape[0],
                "weight_data": layer.weight_format.to_float(layer.weights.T),
                "bias_data": accumulator.to_float(layer.biases),
            }
        )
        precision = {
            "weight": _fixed(layer.weight_format),
            "bias": _fixed(accumulator),
            "accum": _fixed(accumulator),
            "result": _fixed(Format(output.width + (not output.signed), output.fraction), ",AP_RND,AP_SAT"),
        }
        settings[f"dense{n}"] = {"Precision": precision, "ReuseFactor": reuse[n]}
        if not output.signed:
            layers.append({"name": f"relu{n}", "class_name": "Activation", "activation": "relu"})
            settings[f"relu{n}"] = {"Precision": {"result": _fixed(output)}}
    return layers, settings


def _fixed(form: Format, modes: str = "") -> str:
    return f"ap_{'' if form.signed else 'u'}fixed<{form.width},{form.width - form.fraction}{modes}>"
