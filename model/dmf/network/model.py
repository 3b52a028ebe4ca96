"""A trained model: a float network, its integer twin and the link that they are for."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import save

from dmf.golden.network import IntegerNetwork
from dmf.link.config import LinkConfig
from dmf.network.inference import Network

FORMAT_VERSION = 1
METADATA_KEY = "dmf"


@dataclass(frozen=True, eq=False)
class Model:
    """`integer` is trained on the golden model's features. It is None if the hardware cannot serve `link`."""

    kind: str
    link: LinkConfig
    network: Network
    integer: IntegerNetwork | None = None

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file that `write_model` makes, in hexadecimal."""
        return hashlib.sha256(serialise(self)).hexdigest()

    def fits(self, link: LinkConfig) -> bool:
        """Whether its taps suit a single-band `link`. The constellation and the frame do not matter."""
        return not link.bands and not self.link.pulse_differences(link)


def checksum(tensors: dict[str, Any]) -> str:
    return hashlib.sha256(save(tensors)).hexdigest()


def serialise(model: Model) -> bytes:
    network = model.network
    tensors: dict[str, Any] = {
        "float.feature_mean": np.ascontiguousarray(network.feature_mean, np.float64),
        "float.feature_gain": np.ascontiguousarray(network.feature_gain, np.float64),
    }
    for n, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        tensors[f"float.weights{n}"] = np.ascontiguousarray(weights, np.float32)
        tensors[f"float.biases{n}"] = np.ascontiguousarray(biases, np.float32)
    if network.basis is not None:
        tensors["float.basis"] = np.ascontiguousarray(network.basis, np.float32)
    codes, formats = model.integer.to_tensors() if model.integer else ({}, None)
    tensors |= {f"integer.{name}": values for name, values in codes.items()}
    return described(tensors, model.kind, model.link, layers=len(network.weights), integer=formats)


def described(tensors: dict[str, Any], kind: str, link: LinkConfig, **more: Any) -> bytes:
    """A safetensors file whose metadata say what the tensors are for."""
    description = {"format_version": FORMAT_VERSION, "kind": kind, "link": link.to_dict(), **more}
    description["checksum"] = checksum(tensors)
    return save(tensors, {METADATA_KEY: json.dumps(description, sort_keys=True)})
