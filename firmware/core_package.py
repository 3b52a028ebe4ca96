"""The package of constants that the core's SystemVerilog takes from the golden model."""

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions
from dmf.golden.core.controller import matched_codes
from dmf.golden.core.settings import CLOCK_RATE_FRACTION, Mode, Source
from dmf.golden.formats import TAP, TAP_ROW, Field, Layout, tap_rows
from dmf.link.config import LinkConfig
from dmf_hls.constants import NOTICE

_IN_FORMATS_PACKAGE = {"LANES", "FEEDBACK_TAPS", "SYMBOL_WORDS", "CONVERTER_RMS", "TAP"}
_TAP_PAIR = Layout(Field("taps", TAP.width, 2, signed=True))


def systemverilog(link: LinkConfig) -> str:
    """The text of `dmf_core_pkg.sv`."""
    fixed = {name: value for name, value in vars(dimensions).items() if name.isupper() and name[0] != "_"}
    sized = {name.upper(): value for name, value in dimensions.dimensions(link)._asdict().items()}
    constants = fixed | sized | {"CLOCK_RATE_FRACTION": CLOCK_RATE_FRACTION}
    lines = [
        f"localparam int {name} = {value};"
        for name, value in constants.items()
        if name not in _IN_FORMATS_PACKAGE
    ]
    for kind in (Mode, Source):
        members = ", ".join(f"{kind.__name__.upper()}_{member.name} = {member.value}" for member in kind)
        lines.append(f"typedef enum logic [1:0] {{{members}}} {kind.__name__.lower()}_t;")
    for axis, weights in zip("IQ", dimensions.mixer_taps(link), strict=True):
        lines.append(f"localparam int MIXER_{axis}[MIXER_TAPS] = '{{{', '.join(map(str, weights))}}};")
    lines.append(_table("MATCHED_ROWS", TAP_ROW, tap_rows(matched_codes(link).T)))
    lines.append(_table("BAND_TAPS", _TAP_PAIR, dimensions.band_taps(link)))
    body = "".join(f"  {line}\n" for line in lines)
    return f"{NOTICE}package dmf_core_pkg;\n{body}endpackage\n"


def _table(name: str, layout: Layout, rows: IntArray) -> str:
    width = TAP.width * rows.shape[1]
    listed = ",\n    ".join(f"{width}'h{layout.pack(taps=row):x}" for row in rows)
    return f"localparam logic [{width - 1}:0] {name}[{len(rows)}] = '{{\n    {listed}}};"
