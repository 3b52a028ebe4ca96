"""What `make synth`, `make bitstream` and `make sdcard` share."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from dmf.files.models import model_path, read_model
from dmf.link.errors import DmfError
from dmf.network.model import Model


def build_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=Path("build"), help="where `make` put its results")
    return parser


def built_model(build: Path) -> Model:
    path = model_path(build / "models", "dmf")
    if not path.exists():
        raise DmfError(f"there is no model at {path}. Run `make hls` first.")
    return read_model(path)


def require(job: str, missing: Sequence[str]) -> None:
    """Name all that a job lacks at once, so that a user need not find each by trying again."""
    if missing:
        raise DmfError(f"cannot {job}. Missing:" + "".join(f"\n  - {item}" for item in missing))


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except (DmfError, OSError) as error:
        sys.exit(f"error: {error}")
