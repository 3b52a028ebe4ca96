"""Where the core sits in ADI's design, and the files in zcu102/ with those facts filled in."""

from pathlib import Path
from string import Template

from dmf.golden.geometry import NETWORK_CLOCK_HZ
from dmf.link.config import LinkConfig
from dmf_hls.zcu102 import ADC_PERIOD_NS
from dmf_host.daq3 import CORE_DEVICE

FOLDER = Path(__file__).parent / "zcu102"
# Addresses are as ADI's Tcl takes them. `in_linux` gives those of the device tree.
CORE_ADDRESS = 0x44AB_0000
DMA_ADDRESS = 0x7C44_0000
DMA_INTERRUPT = 9  # of the 16 lines from the logic to the processor
ADC_ADDRESS = 0x44A1_0000
ADI_ADDRESSES = (  # of every cell that ADI's own design puts on the bus
    *(ADC_ADDRESS, 0x44A5_0000, 0x44AA_0000, 0x7C40_0000),  # the ADC, its transceivers, its link and its DMA
    *(0x44A0_4000, 0x44A6_0000, 0x44A9_0000, 0x7C42_0000),  # the same for the DAC
    0x4500_0000,  # the system's ID
)
_SHARED_INTERRUPTS = (*range(89, 97), *range(104, 112))  # Linux's number for each line


def in_linux(address: int) -> int:
    """ADI's scripts move each address into the ZynqMP's window for the logic."""
    return address + (0x4000_0000 if address < 0x7000_0000 else 0x2000_0000)


def filled_in(name: str, link: LinkConfig) -> str:
    """The text of one file. Each ${fact} becomes a number or a fixed name, and Tcl's own variables stay."""
    return Template((FOLDER / name).read_text("utf-8")).safe_substitute(
        core_address=f"0x{CORE_ADDRESS:08X}",
        dma_address=f"0x{DMA_ADDRESS:08X}",
        dma_interrupt=DMA_INTERRUPT,
        core_in_linux=f"{in_linux(CORE_ADDRESS):x}",
        dma_in_linux=f"{in_linux(DMA_ADDRESS):x}",
        dma_interrupt_in_linux=_SHARED_INTERRUPTS[DMA_INTERRUPT],
        core_device=CORE_DEVICE,
        adc_period_ns=ADC_PERIOD_NS,
        bus_clock_hz=round(NETWORK_CLOCK_HZ),
        symbol_rate_hz=round(link.symbol_rate_hz),
    )
