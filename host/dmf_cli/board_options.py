"""Options that name a board and its connectors."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from dmf.link.config import LinkConfig
    from dmf_host.board import Board

UriOption = Annotated[
    str | None, typer.Option("--uri", metavar="URI", help="The board, as ip:ADDRESS. There is no default.")
]
VirtualOption = Annotated[
    bool, typer.Option("--virtual", help="Start a virtual board on 127.0.0.1, in place of --uri.")
]
LevelOption = Annotated[
    float | None, typer.Option("--level", metavar="DBFS", help="The DAC's RMS level. Default: -15.")
]
DacOption = Annotated[int, typer.Option("--dac-channel", metavar="N", help="The output in use: 1 or 2.")]
AdcOption = Annotated[int, typer.Option("--adc-channel", metavar="N", help="The input in use: 1 or 2.")]


def chosen_board(
    uri: str, link: "LinkConfig", level_dbfs: float | None, dac_channel: int, adc_channel: int
) -> "Board":
    from dmf_host.board import Board
    from dmf_host.daq3 import NOMINAL_LEVEL_DBFS

    return Board(
        uri, link, NOMINAL_LEVEL_DBFS if level_dbfs is None else level_dbfs, dac_channel, adc_channel
    )
