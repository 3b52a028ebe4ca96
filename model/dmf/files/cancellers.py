"""Canceller files: safetensors that hold the integer weights and the link that they are for."""

import os
from typing import Any

import numpy as np

from dmf.files.atomic import replacing
from dmf.files.tensors import read_trained
from dmf.golden.core.canceller import WEIGHT
from dmf.golden.core.dimensions import CANCELLER_ROWS, dimensions
from dmf.golden.geometry import check_link
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.network.canceller import KIND, Canceller
from dmf.network.model import described


def canceller_for(link: LinkConfig, source: Canceller | str | os.PathLike[str]) -> Canceller:
    """Refuses one that was made for another link or QAM order."""
    canceller = source if isinstance(source, Canceller) else read_canceller(source)
    if reasons := canceller.differences(link):
        raise DmfError(
            f"{'the canceller' if canceller is source else source} was made for another link: "
            f"{'; '.join(reasons)}. Check --qam and --link, "
            "or train one with `dmf train --receiver canceller`."
        )
    return canceller


def write_canceller(path: str | os.PathLike[str], canceller: Canceller) -> None:
    with replacing(path) as scratch:
        weights = np.ascontiguousarray(canceller.weights, np.int16)
        scratch.write_bytes(described({"weights": weights}, KIND, canceller.link))


def read_canceller(path: str | os.PathLike[str]) -> Canceller:
    """What `dmf train --receiver canceller` wrote."""
    return read_trained(path, KIND, _assemble)


def _assemble(tensors: dict[str, Any], description: dict[str, Any]) -> Canceller:
    link, weights = LinkConfig.from_dict(description["link"]), tensors["weights"]
    check_link(link)
    shape = CANCELLER_ROWS, dimensions(link).canceller_units, 2
    if weights.shape != shape or weights.dtype.kind != "i" or not WEIGHT.holds(weights):
        raise ValueError(f"its weights must be {WEIGHT.width}-bit integers, of shape {shape}")
    return Canceller(link, weights)
