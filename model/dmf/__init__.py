"""An open receiver for band-limited optical links with CAP modulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dmf.files.cancellers import read_canceller as read_canceller
    from dmf.files.captures import read_capture as read_capture
    from dmf.files.links import read_link as read_link
    from dmf.files.models import read_model as read_model
    from dmf.files.symbols import read_symbols as read_symbols
    from dmf.link.channels import band_limit as band_limit
    from dmf.link.config import LinkConfig as LinkConfig
    from dmf.link.errors import DmfError as DmfError
    from dmf.link.errors import NoFrameError as NoFrameError
    from dmf.link.frame import frame_symbols as frame_symbols
    from dmf.link.optics import Optics as Optics
    from dmf.link.pulse import modulate as modulate
    from dmf.link.simulator import Simulator as Simulator
    from dmf.receive.batch import Batch as Batch
    from dmf.receive.receiver import Receiver as Receiver
    from dmf.receive.reception import Reception as Reception

# Each name loads on first use, so that the command starts without NumPy or Numba.
_HOMES = {
    "Batch": "receive.batch",
    "DmfError": "link.errors",
    "LinkConfig": "link.config",
    "NoFrameError": "link.errors",
    "Optics": "link.optics",
    "Receiver": "receive.receiver",
    "Reception": "receive.reception",
    "Simulator": "link.simulator",
    "band_limit": "link.channels",
    "frame_symbols": "link.frame",
    "modulate": "link.pulse",
    "read_canceller": "files.cancellers",
    "read_capture": "files.captures",
    "read_link": "files.links",
    "read_model": "files.models",
    "read_symbols": "files.symbols",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dmf' has no attribute {name!r}")
    return getattr(import_module(f"dmf.{_HOMES[name]}"), name)
