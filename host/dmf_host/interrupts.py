"""Making a signal silence the transmitter before it ends the program."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]


class InterruptGuard:
    """Runs `make_safe` inside the signal handler, and only then lets the signal have its usual effect.

    Cleaning up while an exception unwinds is not enough: a second Ctrl-C can land before the clean-up starts.
    A signal that would kill the process raises SystemExit instead, so that callers can save their work.
    """

    def __init__(self, make_safe: Callable[[], None]) -> None:
        self._make_safe = make_safe
        self._earlier: dict[int, Any] = {}
        self._lock = threading.RLock()
        self._main_depth = 0
        self._pending: int | None = None

    def install(self) -> None:
        """Only the main thread may handle signals. One that is ignored, as under `nohup`, stays ignored."""
        for number in _ENDING_SIGNALS if _in_main_thread() else ():
            if (earlier := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                self._earlier[number] = earlier
                signal.signal(number, self._handle)

    def remove(self) -> None:
        for number, earlier in self._earlier.items():
            signal.signal(number, earlier)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put signals off until the block ends, and keep other threads out of it.

        Every libiio call needs this: an exchange must not be cut in two, and pylibiio closes buffers in
        `__del__`, where Python would discard a KeyboardInterrupt.
        """
        step = int(_in_main_thread())
        self._main_depth += step
        try:
            with self._lock:
                yield
        finally:
            self._main_depth -= step
            if step and not self._main_depth and self._pending is not None:
                self._handle(self._pending, None)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self._main_depth:
            self._pending = number
            return
        self._main_depth += 1
        try:
            with self._lock:
                self._make_safe()
        finally:
            self._pending = None
            self._main_depth -= 1
        if callable(earlier := self._earlier[number]):
            earlier(number, frame)
        else:
            raise SystemExit(128 + number)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
