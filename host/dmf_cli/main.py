"""The entry point: gathers the commands, and turns what a user can put right into one line of error."""

import atexit
import errno
import gc
import os
import sys

import typer

from dmf.link.errors import DmfError, extra_advice
from dmf_cli import board, design, hardware, receive, report, signals, sweep, train

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_EXTRAS = {"torch": "train", "hls4ml": "hls", "adi": "board", "iio": "board", "distributed": "cluster"}

app = typer.Typer(
    help="An open receiver for band-limited optical links with CAP modulation.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (receive, signals, design, sweep, report, train, hardware, board):
    app.add_typer(module.app)


def _flush_output() -> None:
    """Left to Python's exit, a failure here would print no error that names its cause."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would try again
        if not isinstance(error, BrokenPipeError):
            raise


def main() -> None:
    # Numba's imports make many objects and little garbage. Collecting it, then and at exit, takes 0.3 s.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no matrix here is worth starting threads for
    try:
        try:
            app()
        finally:
            _flush_output()
    except DmfError as error:
        sys.exit(f"error: {error}")
    except MemoryError as error:
        sys.exit(f"error: there is not enough memory. {error}".strip())
    except OSError as error:
        if error.errno in _NO_ROOM and not error.filename:
            sys.exit(f"error: cannot write the command's output: {error.strerror}.")
        sys.exit(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
        sys.exit(
            f"error: this command needs {error.name}, which the '{extra}' extra brings. {extra_advice(extra)}"
        )
