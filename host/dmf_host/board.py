"""The client for a ZCU102 with a DAQ3, real or virtual."""

import logging
import math
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeVar

import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray, RealArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf_host import daq3
from dmf_host.errors import BoardError, ConnectionLostError
from dmf_host.integrity import HEAD_SAMPLES, find_defect
from dmf_host.interrupts import InterruptGuard
from dmf_host.libiio import cancelled_on_error, check_uri, describe, open_daq3
from dmf_host.rates import fit_loop, to_working_rate

Result = TypeVar("Result")

_CAPTURE_ATTEMPTS = 3
_MARGIN_SAMPLES = 8192
_log = logging.getLogger(__name__)


class Board:
    """A `Medium` through pyadi-iio. Its `with` block silences the DAC on entry and on every exit.

    A waveform of unit power plays at `level_dbfs`, its RMS over the DAC's full scale. Channels count from 1.
    """

    def __init__(
        self,
        uri: str,
        link: LinkConfig,
        level_dbfs: float = daq3.NOMINAL_LEVEL_DBFS,
        dac_channel: int = 1,
        adc_channel: int = 1,
    ) -> None:
        check_uri(uri)
        daq3.check_level(level_dbfs)
        if not {dac_channel, adc_channel} <= {1, 2}:
            raise DmfError(f"the channels are {dac_channel} and {adc_channel}; each converter has 1 and 2.")
        self.uri, self.link, self.level_dbfs = uri, link, level_dbfs
        self.dac_channel, self.adc_channel = dac_channel, adc_channel
        self.rate_hz = math.nan
        self.is_virtual = False
        self.recoveries = 0
        self._guard = InterruptGuard(self.silence)
        self._daq3: Any = None
        self._lost: str | None = None
        self._loop: IntArray | None = None  # the codes that the DAC should be playing
        self._last_head: IntArray | None = None
        self._step = 1.0  # converter samples per sample at the working rate

    def __enter__(self) -> Self:
        self._lost = None
        self._guard.install()
        try:
            with self._guard.held():
                self._daq3 = open_daq3(self.uri)
            self.silence()
            self.rate_hz = self.call(lambda device: float(device.sample_rate))
            self.is_virtual = self.call(lambda device: daq3.VIRTUAL_DESCRIPTION in device.ctx.description)
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._close()

    def send(self, waveform: FloatArray, samples: int) -> RealArray:
        """As `Medium.send`. The waveform goes on playing until the next one, or the end of the block."""
        self.transmit(waveform)
        return self.capture(samples)

    def transmit(self, waveform: FloatArray) -> None:
        """Play a waveform at the link's working rate in a loop."""
        loop, step = fit_loop(waveform, self.link, self.rate_hz, self.level_dbfs)
        with self._guard.held():
            self._loop = None
            self.call(lambda device: _play(device, loop, self.dac_channel))
            self._loop, self._step = loop, step

    def capture(self, samples: int) -> RealArray:
        """Fresh samples at the link's working rate, in ADC codes, checked against what is playing."""
        if self._step == 1:
            return self._checked_codes(samples)
        return to_working_rate(self._checked_codes, samples, self._step, self.link)

    def listen(self, samples: int) -> IntArray:
        """Fresh ADC codes, unchecked, of whatever is at the input."""
        daq3.check_capture_size(samples)
        return self.call(lambda device: _record(device, samples, self.adc_channel))

    def silence(self) -> None:
        """Stop the waveform and the DDS tones, or raise ConnectionLostError."""
        with self._guard.held():
            self._loop, self._step = None, 1.0
            if self._daq3 is not None or self._lost:
                self.call(_silence)

    def call(self, action: Callable[[Any], Result]) -> Result:
        """Run `action` on the `adi.DAQ3`, and once more on a new connection if it fails.

        After a timeout, a late reply would be read as the answer to the next command, so the old connection
        is never used again. The action must keep no libiio object, or that connection would stay open.
        """
        with self._guard.held():
            if self._lost:
                raise ConnectionLostError(self._lost)
            if self._daq3 is None:
                raise BoardError(f"{self.uri} is not connected: use the board inside its `with` block.")
            try:
                return action(self._daq3)
            except OSError as error:
                cause = describe(error)
            self._reconnect(cause)
            try:
                self._restore(self._daq3)
                result = action(self._daq3)
            except OSError as error:
                cause = describe(error)
            else:
                self._note_recovery(f"{cause}; reconnected")
                return result
            self._loop = None
            self._reconnect(cause)
            raise BoardError(
                f"{self.uri} failed twice: {cause}. The transmitter is silent. "
                "Stop other programs that use the board; if there are none, reboot it."
            )

    def _checked_codes(self, samples: int) -> IntArray:
        """A gap very near either end cannot be seen, so both ends are recorded and then left off."""
        daq3.check_capture_size(samples)
        margin = min(_MARGIN_SAMPLES, (daq3.MAX_CAPTURE_SAMPLES - samples) // 2)
        for attempt in range(_CAPTURE_ATTEMPTS):
            codes = self.listen(samples + 2 * margin)
            if self._loop is None:
                raise BoardError("the transmitter is silent, so there is no waveform to capture.")
            defect = find_defect(self._loop, codes, self._last_head)
            self._last_head = codes[:HEAD_SAMPLES].copy()
            if defect is None:
                if attempt:
                    self._note_recovery("a capture was broken or stale, and was taken again")
                return codes[margin : margin + samples]
            if attempt:  # another program may have taken the DAC
                self.call(self._restore)
        raise BoardError(f"in {_CAPTURE_ATTEMPTS} tries, {defect}")

    def _reconnect(self, cause: str) -> None:
        """Leave the board connected and silent, or say that it may be neither."""
        self._disconnect()
        try:
            self._daq3 = open_daq3(self.uri)
            _silence(self._daq3)
        except (BoardError, OSError):
            pass
        else:
            return
        self._disconnect()
        self._lost = (
            f"lost {self.uri}: {cause}. THE TRANSMITTER MAY NOT BE SILENT: treat the laser as on. "
            f"Switch it or the board off, or restore the connection and run `dmf doctor --uri {self.uri}`."
        )
        raise ConnectionLostError(self._lost)

    def _restore(self, device: Any) -> None:
        if self._loop is not None:
            _play(device, self._loop, self.dac_channel)

    def _disconnect(self) -> None:
        device, self._daq3 = self._daq3, None
        if device is not None:
            if device._txbuf:
                device._txbuf.cancel()  # or closing it waits out another timeout
            device.tx_destroy_buffer()
            device.rx_destroy_buffer()
            device._txdac = device._rxadc = None  # each holds the context, which `close` only lets go of
            device.close()

    def _close(self) -> None:
        with self._guard.held():
            try:
                self.silence()
            finally:
                self._disconnect()
                self._guard.remove()

    def _note_recovery(self, what: str) -> None:
        self.recoveries += 1
        _log.warning("%s: %s.", self.uri, what)


def _zero_tones(device: Any) -> None:
    """The driver switches to the DDS tones on a channel that is not in use, and on all when a buffer closes.

    With their scales at zero, the DAC falls silent even if this process is killed outright.
    """
    device.dds_scales = [0] * (daq3.CHANNELS * daq3.TONES_PER_CHANNEL)


def _silence(device: Any) -> None:
    _zero_tones(device)
    device.disable_dds()  # selects zeros at once, even while a buffer is open
    device.tx_destroy_buffer()
    device.disable_dds()
    if any(float(scale) for scale in device.dds_scales):
        raise OSError("the DDS tones would not turn off")


def _play(device: Any, loop: IntArray, channel: int) -> None:
    _zero_tones(device)
    device.tx_destroy_buffer()
    device.tx_enabled_channels = [channel - 1]
    device.tx_cyclic_buffer = True
    device.tx(loop)


def _record(device: Any, samples: int, channel: int) -> IntArray:
    """A buffer fills when it is made, so only a new one holds what is playing now."""
    device.rx_enabled_channels = [channel - 1]
    device.rx_buffer_size = samples + -samples % daq3.ALIGN_SAMPLES
    try:
        device._rx_init_channels()  # `rx` would, but drops the buffer on an error before it can be cancelled
        with cancelled_on_error(device._rxbuf):
            return np.asarray(device.rx())[:samples]
    finally:
        device.rx_destroy_buffer()
