"""One connection to iiod, in the text protocol of libiio 0.x."""

import errno
import socket
from contextlib import suppress
from socketserver import StreamRequestHandler
from typing import TYPE_CHECKING

import numpy as np

from dmf_host.virtual.device import Buffer, Device, DriverError

if TYPE_CHECKING:
    from dmf_host.virtual.board import VirtualBoard

_MAX_LINE_BYTES = 1024
_MAX_VALUE_BYTES = 4096  # a sysfs page
_MAX_KERNEL_BLOCKS = 64
_BUSY_WAIT_S = 0.5  # iiod, too, waits a little for a buffer that another connection is closing


class Session(StreamRequestHandler):
    """Answers commands until the client leaves, then closes the buffers that it left open, as iiod does."""

    server: "VirtualBoard"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._buffers: dict[Device, Buffer] = {}
        self._stalled = False
        with self.server.changed:
            self.server.sessions.add(self)
        try:
            with suppress(OSError):
                self._serve()
        finally:
            with self.server.changed:
                for device in () if self.server.frozen else self._buffers:
                    device.close()
                self.server.sessions.discard(self)
                self.server.changed.notify_all()

    def hang_up(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        while line := self.rfile.readline(_MAX_LINE_BYTES):
            words = line.decode("ascii", "replace").split()
            if not words or self._stalled or self.server.frozen:
                continue
            if words == ["EXIT"]:
                return
            try:
                reply = self._answer(words)
            except DriverError as error:
                reply = b"-%d\n" % error.number
            except ValueError:
                reply = b"-%d\n" % errno.EINVAL
            self.wfile.write(reply)

    def _answer(self, words: list[str]) -> bytes:
        match words:
            case ["VERSION"]:
                return b"0.25.virtual\n"
            case ["PRINT"]:
                return _counted(self.server.context)
            case ["TIMEOUT", _]:
                pass
            case ["GETTRIG", _]:
                raise DriverError(errno.ENOENT)
            case ["READ", name, *key]:
                with self.server.changed:
                    return _counted(self.server.device(name).read(tuple(key)))
            case ["WRITE", name, *key, size]:
                text = self._receive(int(size), _MAX_VALUE_BYTES).rstrip(b"\0\n").decode("ascii")
                with self.server.changed:
                    self.server.device(name).write(tuple(key), text)
                return b"%d\n" % int(size)
            case ["SET", name, "BUFFERS_COUNT", count] if 0 < int(count) <= _MAX_KERNEL_BLOCKS:
                self.server.device(name).kernel_blocks = int(count)
            case ["OPEN", name, samples, mask, *flags] if flags in ([], ["CYCLIC"]):
                channels = tuple(bit for bit in range(32) if int(mask, 16) >> bit & 1)
                self._open(self.server.device(name), Buffer(int(samples), channels, bool(flags)))
            case ["CLOSE", name]:
                device, _ = self._opened(name)
                with self.server.changed:
                    del self._buffers[device]
                    device.close()
            case ["READBUF", name, size]:
                return self._read_buffer(*self._opened(name), int(size))
            case ["WRITEBUF", name, size]:
                return self._write_buffer(*self._opened(name), int(size))
            case _:
                raise DriverError
        return b"0\n"

    def _open(self, device: Device, buffer: Buffer) -> None:
        with self.server.changed:
            self.server.changed.wait_for(lambda: device.buffer is None, _BUSY_WAIT_S)
            device.open(buffer)
            self._buffers[device] = buffer

    def _opened(self, name: str) -> tuple[Device, Buffer]:
        device = self.server.device(name)
        if device not in self._buffers:
            raise DriverError(errno.EBADF)
        return device, self._buffers[device]

    def _read_buffer(self, device: Device, buffer: Buffer, size: int) -> bytes:
        if not 0 < size <= buffer.size_bytes:
            raise DriverError
        with self.server.changed:
            if not self.server.delivers():
                self._stalled = True
                return b""
            data = device.refill(buffer).astype("<i2", copy=False).tobytes()[:size]
        return b"%d\n%08x\n%b" % (size, sum(1 << channel for channel in buffer.channels), data)

    def _write_buffer(self, device: Device, buffer: Buffer, size: int) -> bytes:
        if not 0 < size <= buffer.size_bytes:
            raise DriverError
        self.wfile.write(b"0\n")
        block = np.frombuffer(self._receive(size, buffer.size_bytes), "<i2").reshape(-1, len(buffer.channels))
        with self.server.changed:
            device.push(buffer, block)
        return b"%d\n" % size

    def _receive(self, size: int, limit: int) -> bytes:
        if not 0 <= size <= limit or len(data := self.rfile.read(size)) < size:
            raise ConnectionError("the payload is too long or was cut short, so the stream is out of step")
        return data


def _counted(text: str) -> bytes:
    return b"%d\n%b\n" % (len(text.encode()), text.encode())
