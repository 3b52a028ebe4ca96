"""Errors that a user can put right."""


class DmfError(Exception):
    """Says what was found, what was needed and what to do. The command prints it with no traceback."""


class NoFrameError(DmfError):
    """The capture holds nothing that the receiver can decode."""


def extra_advice(extra: str) -> str:
    return f"In a checkout of dmf, run: pip install '.[{extra}]'"
