"""Model files: safetensors that hold a float network, its integer twin and the link that they are for."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dmf.files.atomic import replacing
from dmf.files.tensors import read_trained
from dmf.golden.formats import FEATURE_COUNT, FEEDBACK_TAPS
from dmf.golden.network import IntegerNetwork
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.network.inference import Network
from dmf.network.model import Model, serialise

KINDS = ("paper", "dmf")
PACKAGED = Path(__file__).parents[1] / "models"


def model_path(folder: str | os.PathLike[str], kind: str) -> Path:
    return Path(folder) / f"{kind}.safetensors"


@cache
def packaged_model(kind: str) -> Model:
    """The model for the paper's link that comes with the package."""
    return read_model(model_path(PACKAGED, kind))


def model_for(link: LinkConfig, kind: str, source: Model | str | os.PathLike[str] | None = None) -> Model:
    """The model at `source`, or else the packaged one. Refuses one made for another receiver or link."""
    if source is None:
        model, name = packaged_model(kind), "the packaged model"
    elif isinstance(source, Model):
        model, name = source, "the model"
    else:
        model, name = read_model(source), str(source)
    if model.kind != kind:
        raise DmfError(
            f"{name} is for the {model.kind} receiver, not the {kind} one. "
            f"Give {kind}.safetensors, or use --receiver {model.kind}."
        )
    if not model.fits(link):
        reasons = ["it serves one band"] if link.bands else model.link.pulse_differences(link)
        raise DmfError(
            f"{name} was made for another link: {'; '.join(reasons)}. "
            "Train one for this link with `dmf train --link FILE.toml`, and give it with --model."
        )
    return model


def write_model(path: str | os.PathLike[str], model: Model) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(serialise(model))


def read_model(path: str | os.PathLike[str]) -> Model:
    """What `dmf train` wrote for the paper's receiver or for dmf's."""
    return read_trained(path, "model", _assemble)


def _assemble(tensors: dict[str, Any], description: dict[str, Any]) -> Model:
    kind, link, depth = description["kind"], LinkConfig.from_dict(description["link"]), description["layers"]
    if kind not in KINDS:
        raise ValueError(f"its kind is {kind!r}")
    network = Network(
        tensors["float.feature_mean"],
        tensors["float.feature_gain"],
        tuple(tensors[f"float.weights{n}"] for n in range(depth)),
        tuple(tensors[f"float.biases{n}"] for n in range(depth)),
        tensors["float.basis"] if kind == "dmf" else None,
    )
    _check_network(network, link)
    if description["integer"] is None:
        return Model(kind, link, network)
    codes = {name.removeprefix("integer."): v for name, v in tensors.items() if name.startswith("integer.")}
    integer = IntegerNetwork.from_tensors(codes, description["integer"])
    if integer.offset_taps.shape[1] != link.tap_count or (integer.basis is None) != (network.basis is None):
        raise ValueError("its integer network does not match its float one")
    return Model(kind, link, network, integer)


def _check_network(network: Network, link: LinkConfig) -> None:
    basis = network.basis
    outputs = 2 * link.tap_count if basis is None else 2 * (len(basis) + FEEDBACK_TAPS)
    sizes = [FEATURE_COUNT, *map(len, network.biases[:-1]), outputs]
    shapes: list[tuple[Any, tuple[int, ...]]] = [
        (network.feature_mean, (FEATURE_COUNT,)),
        (network.feature_gain, (FEATURE_COUNT,)),
        *zip(network.weights, zip(sizes[1:], sizes, strict=False), strict=True),
        *zip(network.biases, ((size,) for size in sizes[1:]), strict=True),
        *([] if basis is None else [(basis, (len(basis), link.tap_count))]),
    ]
    if not all(array.shape == shape and np.isfinite(array).all() for array, shape in shapes):
        raise ValueError(f"its layers must be finite and lead from the features to {link.tap_count} taps")
