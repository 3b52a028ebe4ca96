"""The core's registers from a bench: by name, through the table that the host uses."""

import logging
import warnings

from cocotb.triggers import Timer
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp

from dmf_host.register_map import FIELDS

ADC_PERIOD_PS = 3244
_POLLS = 500  # a load of the canceller takes longest: 67 microseconds
_POLL_NS = 200


class Registers:
    """`dut` has the ports s_axi_*."""

    def __init__(self, dut):
        logging.getLogger(f"cocotb.{dut._name}.s_axi").setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
        bus = AxiLiteBus.from_prefix(dut, "s_axi")
        self.master = AxiLiteMaster(bus, dut.s_axi_aclk, dut.s_axi_aresetn, reset_active_level=False)

    async def read_word(self, address):
        reply = await self.master.read(address, 4)
        assert reply.resp == AxiResp.OKAY
        return int.from_bytes(reply.data, "little")

    async def write_word(self, address, word):
        assert (await self.master.write(address, word.to_bytes(4, "little"))).resp == AxiResp.OKAY

    async def read(self, name, index=0):
        words = {address: await self.read_word(address) for address in FIELDS[name].addresses(index)}
        return FIELDS[name].read(words.get, index)

    async def read_array(self, name, count):
        return [await self.read(name, index) for index in range(count)]

    async def write(self, **values):
        """Fields of one register. Its others become 0."""
        (address,) = {FIELDS[name].address for name in values}
        await self.write_word(address, sum(FIELDS[name].placed(value) for name, value in values.items()))

    async def write_array(self, name, values):
        for index, value in enumerate(values):
            await self.write_word(FIELDS[name].addresses(index)[0], FIELDS[name].placed(value))

    async def command(self, *names):
        await self.write(**dict.fromkeys(names, 1))
        await self.settle()

    async def settle(self):
        for _ in range(_POLLS):
            if not await self.read("busy"):
                return
            await Timer(_POLL_NS, "ns")
        raise AssertionError("the core stays busy")
