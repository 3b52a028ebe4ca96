"""A ZCU102 with a DAQ3 that answers libiio on 127.0.0.1, with the simulated link behind it."""

from dmf_host.virtual.board import VirtualBoard
from dmf_host.virtual.faults import Fault

__all__ = ["Fault", "VirtualBoard"]
