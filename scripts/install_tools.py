"""Install Verilator, Yosys, libiio and dtc from conda-forge into a folder, without root or conda."""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve

PACKAGES = ["verilator=5.052", "yosys=0.69", "libiio-c=0.26", "dtc", "python=3.11"]


async def install_into(prefix: Path) -> None:
    records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    # The prefix is written into the compiler's library path, so it must be absolute.
    asyncio.run(install_into(Path(sys.argv[1]).resolve()))
