"""An open receiver for band-limited optical links with CAP modulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dmf.design.channel import simulated_channel as simulated_channel
    from dmf.design.plans import Goal as Goal
    from dmf.design.result import Design as Design
    from dmf.design.search import design_link as design_link
    from dmf.design.sounding import measured_channel as measured_channel
    from dmf.files.cancellers import read_canceller as read_canceller
    from dmf.files.captures import read_capture as read_capture
    from dmf.files.links import read_link as read_link
    from dmf.files.links import write_link as write_link
    from dmf.files.models import read_model as read_model
    from dmf.files.symbols import read_symbols as read_symbols
    from dmf.link.capture import Capture as Capture
    from dmf.link.channels import band_limit as band_limit
    from dmf.link.config import LinkConfig as LinkConfig
    from dmf.link.data_loop import data_loop as data_loop
    from dmf.link.errors import DmfError as DmfError
    from dmf.link.errors import NoFrameError as NoFrameError
    from dmf.link.fec import Fec as Fec
    from dmf.link.frame import frame_symbols as frame_symbols
    from dmf.link.optics import Optics as Optics
    from dmf.link.probe import probe as probe
    from dmf.link.pulse import modulate as modulate
    from dmf.link.simulator import Simulator as Simulator
    from dmf.receive.batch import Batch as Batch
    from dmf.receive.data import ReceivedFile as ReceivedFile
    from dmf.receive.data import receive_data as receive_data
    from dmf.receive.receiver import Receiver as Receiver
    from dmf.receive.reception import Reception as Reception
    from dmf.receive.stream import Stream as Stream

# Each name loads on first use, so that the command starts without NumPy or Numba.
_HOMES = {
    "Batch": "receive.batch",
    "Capture": "link.capture",
    "Design": "design.result",
    "DmfError": "link.errors",
    "Fec": "link.fec",
    "Goal": "design.plans",
    "LinkConfig": "link.config",
    "NoFrameError": "link.errors",
    "Optics": "link.optics",
    "ReceivedFile": "receive.data",
    "Receiver": "receive.receiver",
    "Reception": "receive.reception",
    "Simulator": "link.simulator",
    "Stream": "receive.stream",
    "band_limit": "link.channels",
    "data_loop": "link.data_loop",
    "design_link": "design.search",
    "frame_symbols": "link.frame",
    "measured_channel": "design.sounding",
    "modulate": "link.pulse",
    "probe": "link.probe",
    "read_canceller": "files.cancellers",
    "read_capture": "files.captures",
    "read_link": "files.links",
    "read_model": "files.models",
    "read_symbols": "files.symbols",
    "receive_data": "receive.data",
    "simulated_channel": "design.channel",
    "write_link": "files.links",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dmf' has no attribute {name!r}")
    return getattr(import_module(f"dmf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
