"""The DAC and the ADC, with the habits of ADI's drivers."""

from collections import deque
from xml.etree.ElementTree import Element

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf_host import daq3
from dmf_host.virtual.analogue import AnaloguePath
from dmf_host.virtual.context import OUTPUT_PEAK
from dmf_host.virtual.device import Buffer, Device, DriverError, Key

STATUS_REGISTER = 0x80000088
OVERFLOW_BIT = 0x4
SILENCE: IntArray = np.zeros(daq3.ALIGN_SAMPLES, np.int16)
_DDS_PERIOD = 2**16
_BURST_SAMPLES = 128  # the DMA moves 256 bytes at a time
_TONE_RANGES = {"scale": (-1, 1), "frequency": (0, 2**31), "phase": (0, 360_000), "raw": (0, 1)}


class Dac(Device):
    """Each channel plays zeros, its two DDS tones or the buffer.

    Writing any tone's `raw` selects tones or zeros on every channel. Opening a buffer selects tones on the
    channels that it leaves out, and closing it selects them on all.
    """

    def __init__(self, element: Element) -> None:
        super().__init__(element)
        self._sources = ["zeros"] * daq3.CHANNELS
        self._loops = [SILENCE] * daq3.CHANNELS
        self.earlier_loops = self._loops

    def output(self, channel: int) -> IntArray:
        """One period of what a channel is playing, in codes."""
        if self._sources[channel] == "tones":
            return self._tones(channel)
        return self._loops[channel] if self._sources[channel] == "buffer" else SILENCE

    def peak(self) -> int:
        return max(int(np.abs(self.output(channel).astype(int)).max()) for channel in range(daq3.CHANNELS))

    def read(self, key: Key) -> str:
        return str(self.peak()) if key == ("DEBUG", OUTPUT_PEAK) else super().read(key)

    def write(self, key: Key, text: str) -> None:
        if key in self.attributes and key[-1] in _TONE_RANGES:
            lowest, highest = _TONE_RANGES[key[-1]]
            if not lowest <= float(text) <= highest:
                raise DriverError
        super().write(key, text)
        if key[-1] == "raw":
            self._sources = ["tones" if float(text) else "zeros"] * daq3.CHANNELS
            self.attributes |= {other: text for other in self.attributes if other[-1] == "raw"}

    def open(self, buffer: Buffer) -> None:
        super().open(buffer)
        self._sources = [
            "buffer" if channel in buffer.channels else "tones" for channel in range(daq3.CHANNELS)
        ]

    def close(self) -> None:
        super().close()
        self._sources = ["tones"] * daq3.CHANNELS

    def push(self, buffer: Buffer, block: IntArray) -> None:
        """A block that is not cyclic ends before it can be captured. One too long is cut, unannounced."""
        loops = [SILENCE] * daq3.CHANNELS
        for column, channel in enumerate(buffer.channels if buffer.cyclic else ()):
            loops[channel] = block[: daq3.MAX_LOOP_SAMPLES // len(buffer.channels), column]
        if not all(map(np.array_equal, loops, self._loops)):
            self.earlier_loops, self._loops = self._loops, loops

    def _tones(self, channel: int) -> IntArray:
        total = np.zeros(1)
        for index in range(channel * daq3.TONES_PER_CHANNEL, (channel + 1) * daq3.TONES_PER_CHANNEL):
            scale, frequency_hz, millidegrees, rate_hz = (
                float(self.attributes["OUTPUT", f"altvoltage{index}", name])
                for name in ("scale", "frequency", "phase", "sampling_frequency")
            )
            if scale:
                turns = round(frequency_hz / rate_hz * _DDS_PERIOD) * np.arange(_DDS_PERIOD) / _DDS_PERIOD
                total = total + scale * np.sin(2 * np.pi * (turns + millidegrees / 360_000))
        return np.rint(np.clip(total, -1, 1) * daq3.DAC_FULL_SCALE).astype(np.int16)


class Adc(Device):
    """Each input hears the DAC channel of the same number.

    Opening a buffer fills every kernel block at once, and then the overflow flag rises. A block that has been
    read is filled again at once, so from then on each read is as old as the queue is long.
    """

    def __init__(self, element: Element, dac: Dac, path: AnaloguePath) -> None:
        super().__init__(element)
        self._dac, self._path = dac, path
        self._blocks: deque[tuple[list[IntArray], float]] = deque()  # what was playing, and from where
        self._status = 0
        self.fault_kind: str | None = None

    def read_register(self, address: int) -> int:
        return self._status if address == STATUS_REGISTER else super().read_register(address)

    def write_register(self, address: int, value: int) -> None:
        if address != STATUS_REGISTER:
            super().write_register(address, value)
        elif self.buffer is None:
            self._status &= ~value

    def open(self, buffer: Buffer) -> None:
        super().open(buffer)
        loops, start = self._now()
        self._blocks = deque((loops, start + index * buffer.samples) for index in range(self.kernel_blocks))
        self._status |= OVERFLOW_BIT

    def close(self) -> None:
        super().close()
        self._blocks.clear()

    def refill(self, buffer: Buffer) -> IntArray:
        loops, start = self._blocks.popleft()
        self._blocks.append(self._now())
        if self.fault_kind == "stale":
            loops = self._dac.earlier_loops
        lost = self.overflow_loss()
        columns = [self._convert(loops[channel], start, buffer.samples + lost) for channel in buffer.channels]
        gap = int(buffer.samples * self._path.rng.uniform(0.05, 0.95))
        return np.delete(np.stack(columns, axis=1), slice(gap, gap + lost), axis=0)

    def stream(self, start: float, samples: int) -> IntArray:
        """Channel 1 as the logic sees it: never stale, and with no DMA to overflow."""
        return self._convert(self._dac.output(0), start, samples)

    def overflow_loss(self) -> int:
        """How many samples a DMA is to lose from the block that it is filling."""
        return _BURST_SAMPLES * int(self._path.rng.integers(1, 32)) if self.fault_kind == "overflow" else 0

    def _convert(self, loop: IntArray, start: float, samples: int) -> IntArray:
        return self._path.convert(SILENCE if self.fault_kind == "dead" else loop, start, samples)

    def _now(self) -> tuple[list[IntArray], float]:
        loops = [self._dac.output(channel) for channel in range(daq3.CHANNELS)]
        return loops, self._path.rng.uniform(0, daq3.MAX_LOOP_SAMPLES)
