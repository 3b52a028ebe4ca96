"""Verilog that stands around a module, or in its place, so that it can be placed and routed.

Both are made of shift registers that mix in what they are given. So no input is constant, every output
matters, and each path through a port runs from a register to a register.
"""

from collections.abc import Sequence
from dataclasses import dataclass

FIXTURE = "dmf_fixture"


@dataclass(frozen=True)
class Port:
    name: str
    is_input: bool
    width: int

    @property
    def is_clock(self) -> bool:
        return self.is_input and self.name.endswith("clk")


def fixture(module: str, ports: Sequence[Port]) -> str:
    """A top with `module` inside, and three pins for each of its clocks: that clock, one in and one out."""
    pins, body = [], []
    for clock, timed in _by_clock(ports).items():
        pins += [f"input {clock}", f"input {clock}_in", f"output {clock}_out"]
        body += [f"wire [{port.width - 1}:0] {port.name};" for port in timed]
        body += _mixing(
            clock,
            taken=[Port(f"{clock}_in", True, 1), *(port for port in timed if not port.is_input)],
            driven=[Port(f"{clock}_out", False, 1), *(port for port in timed if port.is_input)],
        )
    connections = ", ".join(f".{port.name}({port.name})" for port in ports)
    return _module(FIXTURE, pins, [*body, f"{module} inner ({connections});"])


def stand_in(module: str, ports: Sequence[Port]) -> str:
    """A module with these ports, in which every output depends on every input of its clock."""
    pins = [f"{'input' if port.is_input else 'output'} [{port.width - 1}:0] {port.name}" for port in ports]
    body = []
    for clock, timed in _by_clock(ports).items():
        inputs, outputs = ([port for port in timed if port.is_input == way] for way in (True, False))
        body += _mixing(clock, inputs, outputs)
    return _module(module, pins, body)


def _by_clock(ports: Sequence[Port]) -> dict[str, list[Port]]:
    """A port belongs to the clock whose name begins most like its own, or else to the last."""
    groups: dict[str, list[Port]] = {port.name: [] for port in reversed(ports) if port.is_clock}
    for port in ports:
        if not port.is_clock:
            groups[max(groups, key=lambda clock: _shared_letters(clock, port.name))].append(port)
    return groups


def _shared_letters(a: str, b: str) -> int:
    return max(count for count in range(len(a) + 1) if b.startswith(a[:count]))


def _mixing(clock: str, taken: Sequence[Port], driven: Sequence[Port]) -> list[str]:
    """`taken` is folded into one bit, which is stirred into every bit of `driven`."""
    folded, stirred = f"{clock}_folded", f"{clock}_stirred"
    taken_width, driven_width = (sum(port.width for port in side) for side in (taken, driven))
    return [
        f"reg [{taken_width - 1}:0] {clock}_taken, {folded};",
        f"reg [{driven_width - 1}:0] {stirred};",
        f"assign {{{', '.join(port.name for port in driven)}}} = {stirred};",
        f"always @(posedge {clock}) begin",
        f"  {clock}_taken <= {{{', '.join(port.name for port in taken)}}};",
        f"  {folded} <= ({folded} << 1) ^ {clock}_taken;",
        f"  {stirred} <= {stirred} ^ {{{stirred}, {folded}[{taken_width - 1}]}};",
        "end",
    ]


def _module(name: str, pins: Sequence[str], body: Sequence[str]) -> str:
    return f"module {name} ({', '.join(pins)});\n" + "".join(f"  {line}\n" for line in body) + "endmodule\n"
