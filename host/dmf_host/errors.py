"""What goes wrong with a board."""

from dmf.link.errors import DmfError


class BoardError(DmfError):
    """The board answers, but did not do what was asked. It is safe to try something else."""


class ConnectionLostError(BoardError):
    """The board no longer answers, so nothing is known about its transmitter."""
