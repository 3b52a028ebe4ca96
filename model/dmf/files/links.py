"""Link files."""

import tomllib

from dmf.files.atomic import write_text
from dmf.files.text import PathLike, plain, read_text
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

MAX_LINK_BYTES = 4_000_000


def read_link(path: PathLike) -> LinkConfig:
    """The link that a TOML file describes. A key that it leaves out has the paper's value."""
    text = plain(read_text(path, MAX_LINK_BYTES))
    try:
        return LinkConfig.from_dict(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DmfError(
            f"{path} is not valid TOML: {error}. "
            "Each line is a key and a number with a decimal point and no unit, such as carrier_hz = 62.5e6."
        ) from None
    except DmfError as error:
        raise DmfError(f"{path}: {error}") from None


def write_link(path: PathLike, link: LinkConfig, comment: str = "") -> None:
    """Each band lists only the keys in which it differs from the link."""
    table = link.to_dict()
    bands = table.pop("bands")
    lines = [f"# {line}" for line in comment.splitlines()]
    lines += [f"{key} = {value!r}" for key, value in table.items() if value != []]
    for band in bands:
        own = {key: value for key, value in ({"power_db": 0.0} | band).items() if value != table.get(key)}
        lines += ["", "[[bands]]", *(f"{key} = {value!r}" for key, value in own.items() if key != "bands")]
    write_text(path, "\n".join(lines) + "\n")
