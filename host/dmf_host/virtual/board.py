"""The virtual board's server: it owns the devices, and deals out the faults."""

import errno
import threading
from socketserver import ThreadingTCPServer
from typing import Self
from xml.etree import ElementTree

from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optics import IDEAL, Optics
from dmf.network.canceller import Canceller
from dmf.network.model import Model
from dmf_host import daq3
from dmf_host.virtual.analogue import LOOP_GAIN_DB, AnaloguePath
from dmf_host.virtual.context import context_xml
from dmf_host.virtual.converters import Adc, Dac
from dmf_host.virtual.device import Device, DriverError
from dmf_host.virtual.faults import Fault
from dmf_host.virtual.protocol import Session

HOST = "127.0.0.1"
_POLL_S = 0.02
_SETTLE_S = 2.0


class VirtualBoard(ThreadingTCPServer):
    """Serves from threads of this process while its `with` block runs. Port 0 takes any free port.

    The converters run at the link's working rate, and `channel` is an impulse response at that rate.
    With a `model` the board has the core; without, it runs ADI's own bitstream.
    The core loads `canceller` by itself after each restart at that canceller's QAM order.
    `context` replaces the board's own description with one that `iio_genxml` saved from a real board.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self,
        link: LinkConfig,
        channel: FloatArray | None = None,
        esn0_db: float = 25.0,
        seed: int = 0,
        fault: Fault | None = None,
        *,
        model: Model | None = None,
        gain_db: float = LOOP_GAIN_DB,
        port: int = 0,
        context: str | None = None,
        optics: Optics = IDEAL,
        canceller: Canceller | None = None,
    ) -> None:
        self.fault = fault
        self.frozen = False
        self.sessions: set[Session] = set()
        self.changed = threading.Condition()  # guards the devices and the sessions
        self.context = context or context_xml(link.working_rate_hz, model is not None)
        elements = {item.get("name"): item for item in ElementTree.fromstring(self.context).iter("device")}
        self._dac = Dac(elements.pop(daq3.DAC_DEVICE))
        path = AnaloguePath(link, channel, esn0_db, gain_db, seed, optics)
        self._adc = Adc(elements.pop(daq3.ADC_DEVICE), self._dac, path)
        self._devices: list[Device] = [self._dac, self._adc]
        if model is not None:
            from dmf_host.virtual.core import VirtualCore

            self._devices.append(
                VirtualCore(elements.pop(daq3.CORE_DEVICE), self._adc, link, model, canceller)
            )
        self._devices += map(Device, elements.values())
        try:
            super().__init__((HOST, port), Session)
        except OSError as error:
            raise DmfError(
                f"cannot listen on {HOST}:{port}: {error.strerror}. Choose another --port."
            ) from None

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(_POLL_S,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self._hang_up()

    @property
    def uri(self) -> str:
        return f"ip:{HOST}:{self.server_address[1]}"

    @property
    def dac_peak(self) -> int:
        """The largest code that either DAC channel is putting out now: 0 when silent."""
        with self.changed:
            return self._dac.peak()

    def connections_left(self) -> int:
        """How many connections stay open, once those that are closing have had time to."""
        with self.changed:
            self.changed.wait_for(lambda: not self.sessions, _SETTLE_S)
            return len(self.sessions)

    def device(self, name_or_id: str) -> Device:
        for device in self._devices:
            if name_or_id in (device.id, device.name):
                return device
        raise DriverError(errno.ENODEV)

    def delivers(self) -> bool:
        """Apply the fault to the block that is about to be read, and say whether it gets any reply."""
        kind = self._adc.fault_kind = self.fault.kind if self.fault and self.fault.strikes() else None
        self.frozen = kind == "freeze"
        if kind == "drop":
            self._hang_up()
        return kind not in ("stall", "drop", "freeze")

    def _hang_up(self) -> None:
        with self.changed:
            for session in self.sessions:
                session.hang_up()
