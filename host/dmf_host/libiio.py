"""Loading libiio, whose C library has no wheel, and opening a context with it."""

import ctypes.util
import errno
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from dmf.link.errors import DmfError, extra_advice
from dmf_host.daq3 import ADC_DEVICE, DAC_DEVICE
from dmf_host.errors import BoardError

CHECKOUT_TOOLS = Path(__file__).resolve().parents[2] / ".tools"
# A board that has gone is given up after this and a reconnection, for which libiio allows 5 s.
TIMEOUT_S = 3.0

# Given no address, libiio scans for a board and pyadi-iio contacts the host `analog`.
_NAMED_BOARD = re.compile(
    r"ip:(\w[\w.-]{0,252}|\[[\da-fA-F:.]{2,45}(%\w{1,15})?\])(:[1-9]\d{0,4})?|usb:\d+\.\d+(\.\d+)?|local:",
    re.ASCII,
)
_INSTALL = (
    "In a checkout of dmf, run `make setup`. Otherwise install libiio 0.24 to 0.26: "
    "`apt install libiio0`, `conda install -c conda-forge libiio-c=0.26`, or on Windows the installer from "
    "Analog Devices' libiio releases."
)
# Other packages and users' own files have these short names too. Only the right module's source has the mark.
_MARKS = {"iio": b"iio_context_destroy", "adi": b"DAQ3"}


@cache
def load_iio() -> ModuleType:
    """Import pylibiio against the checkout's C library if there is one, and the system's if not.

    pylibiio asks `find_library` at import and offers no other way in. Naming the one file keeps the rest of
    `.tools/lib`, which has a Python and a C++ runtime of its own, off the loader's path.
    """
    require_module("iio", "pylibiio")
    search, own_name = ctypes.util.find_library, "libiio.dll" if platform.system() == "Windows" else "iio"
    bundled = CHECKOUT_TOOLS / "lib" / "libiio.so.0"
    library = str(bundled) if bundled.exists() and own_name == "iio" else search(own_name)
    if not library:
        raise DmfError(f"libiio is not installed. {_INSTALL}")
    ctypes.util.find_library = lambda name: library if name == own_name else search(name)
    try:
        return import_module("iio")
    except (AttributeError, OSError) as error:
        raise DmfError(f"{library} does not suit pylibiio 0.25 ({error}). {_INSTALL}") from None
    finally:
        ctypes.util.find_library = search


def require_module(name: str, distribution: str) -> None:
    """Check, without running it, that the module of this name is the distribution's."""
    spec = find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    found = Path(spec.origin or next(iter(spec.submodule_search_locations or [name])))
    if not found.is_file() or _MARKS[name] not in found.read_bytes():
        raise DmfError(
            f"the module {name!r} at {found} is not {distribution}'s. Rename or uninstall it, "
            f"and install the 'board' extra if it is missing. {extra_advice('board')}"
        )


def check_uri(uri: str) -> None:
    if not _NAMED_BOARD.fullmatch(uri):
        raise DmfError(
            f"the URI {uri!r} names no board, and dmf never searches for one. "
            "Write it as ip:ADDRESS, ip:ADDRESS:PORT, usb:BUS.DEVICE.INTERFACE or local:."
        )


def open_daq3(uri: str) -> Any:
    """An `adi.DAQ3`. pyadi-iio reports every failure as "No device found", so this digs out the cause."""
    check_uri(uri)
    load_iio()
    require_module("adi", "pyadi-iio")
    import adi

    try:
        with _muted_stderr():
            device = adi.DAQ3(uri)
            device.ctx.set_timeout(round(TIMEOUT_S * 1000))
    except Exception as error:
        raise BoardError(
            f"no board answers at {uri}: {describe(error.__context__ or error)}. "
            "Check the address and the cable, and that the board has booted and runs iiod."
        ) from None
    names = [found.name or found.id for found in device.ctx.devices]
    if missing := [name for name in (ADC_DEVICE, DAC_DEVICE) if name not in names]:
        raise BoardError(
            f"{uri} has no {' or '.join(missing)}; it lists {', '.join(names) or 'nothing'}. "
            "Check that the DAQ3 is seated and that the SD card holds the DAQ3 design."
        )
    return device


def describe(error: BaseException) -> str:
    """The cause of a libiio error in words. libiio reports a timeout as a broken pipe."""
    number = getattr(error, "errno", None)
    if number in (errno.EPIPE, errno.ETIMEDOUT, errno.ECONNRESET):
        return "the connection timed out or was closed"
    if number in (errno.ENOENT, errno.ESRCH):  # getaddrinfo's codes, passed off as errno
        return "there is no such address"
    if number == errno.EBUSY:
        return "another program is using the converter"
    return os.strerror(number).lower() if number else str(error)


@contextmanager
def cancelled_on_error(buffer: Any) -> Iterator[None]:
    """Closing a buffer whose read timed out would wait out a second timeout, unless it is cancelled."""
    try:
        yield
    except OSError:
        buffer.cancel()
        raise


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """libiio prints its own line, such as `ERROR: READ LINE: -32`, before it returns an error."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
