"""What every IIO device of the virtual board has: attributes, registers and at most one buffer."""

import errno
import os
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from dmf.dsp.arrays import IntArray
from dmf_host import daq3
from dmf_host.virtual.context import attribute_values

Key = tuple[str, ...]

_REGISTER_ACCESS = ("DEBUG", "direct_reg_access")
_READ_ONLY = ("sampling_frequency", "length_align_bytes")


class DriverError(Exception):
    """A refusal, which iiod passes on as a negative errno."""

    def __init__(self, number: int = errno.EINVAL) -> None:
        super().__init__(os.strerror(number))
        self.number = number


@dataclass(frozen=True)
class Buffer:
    """`channels` are scan indices. Every sample is 16 bits."""

    samples: int
    channels: tuple[int, ...]
    cyclic: bool

    @property
    def size_bytes(self) -> int:
        return 2 * self.samples * len(self.channels)


class Device:
    """Attributes and registers that only store. A converter or the core overrides what does more."""

    def __init__(self, element: Element) -> None:
        self.id, self.name = element.attrib["id"], element.get("name")
        self.attributes = attribute_values(element)
        self.kernel_blocks = 4
        self.buffer: Buffer | None = None
        self._scan_channels = len(element.findall("channel/scan-element"))
        self._registers: dict[int, int] = {}
        self._address = 0

    def read(self, key: Key) -> str:
        if key not in self.attributes:
            raise DriverError(errno.ENOENT)
        return f"0x{self.read_register(self._address):X}" if key == _REGISTER_ACCESS else self.attributes[key]

    def write(self, key: Key, text: str) -> None:
        """The register address is one variable for all clients, as in the kernel, so a read is not atomic."""
        if key not in self.attributes:
            raise DriverError(errno.ENOENT)
        if key[-1] in _READ_ONLY:
            raise DriverError(errno.EACCES)
        if key != _REGISTER_ACCESS:
            self.attributes[key] = text
            return
        self._address, *values = (int(word, 0) & 0xFFFFFFFF for word in text.split())
        if values:
            self.write_register(self._address, values[0])

    def read_register(self, address: int) -> int:
        return self._registers.get(address, 0)

    def write_register(self, address: int, value: int) -> None:
        self._registers[address] = value

    def open(self, buffer: Buffer) -> None:
        if self.buffer is not None:
            raise DriverError(errno.EBUSY)
        if buffer.size_bytes <= 0 or buffer.channels[-1] >= self._scan_channels:
            raise DriverError
        if buffer.size_bytes > daq3.MAX_BLOCK_BYTES:
            raise DriverError(errno.ENOMEM)
        if buffer.size_bytes % (2 * daq3.ALIGN_SAMPLES):
            raise DriverError
        self.buffer = buffer

    def close(self) -> None:
        self.buffer = None

    def refill(self, buffer: Buffer) -> IntArray:
        """The next block, of shape (samples, channels)."""
        raise DriverError(errno.ENOSYS)

    def push(self, buffer: Buffer, block: IntArray) -> None:
        raise DriverError(errno.ENOSYS)
