"""Every small change that a slip of the hand could make to a line of SystemVerilog or C++."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

_SWAPS = {
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
    "+": "-",
    "-": "+",
    "*": "+",
    "+=": "-=",
    "-=": "+=",
    "<<": ">>",
    ">>": "<<",
    "<<<": ">>>",
    ">>>": ">>",
    "&&": "||",
    "||": "&&",
    "&": "|",
    "|": "&",
    "^": "|",
}
_OPERATOR = re.compile(rf"(?<= )(?:{'|'.join(map(re.escape, _SWAPS))})(?= )")
_RULES: list[tuple[str, Callable[[str], str]]] = [
    (r"!(?!=)", lambda _: ""),
    (r"(?<![\w'.])\d+(?![\w'.])", lambda number: str(int(number) + 1)),
    (r"(?:(?<=1'b)|(?<=\W'))[01]\b", lambda bit: str(1 - int(bit))),
    (r"\b(?:true|false)\b", lambda value: "false" if value == "true" else "true"),
    (r"(?<=[\w\]][._])[iq]\b", lambda axis: "q" if axis == "i" else "i"),
    (r"(?<![\w.])[A-Z][A-Z_\d]+\b(?!['\[(]| =)", lambda name: f"({name} + 1)"),
]
_ASSIGNMENT = re.compile(
    r"(?:^ +|\) |else |: )([a-z_][\w.]*(?:\[[^;=]*\])*[\w.]* +(?:<=|[-+]?=) [^;]*);", re.M
)
_NOT_LOGIC = re.compile(
    r"""//.*
    | /\*[\s\S]*?\*/
    | \(\*.*?\*\)
    | ^\s*\#.*
    | ^\s*(?:static_assert|typedef|using)\b[^;{]*(?:\{[^}]*\}[^;]*)?;
    | ^\s*if\ .*:\ g_check[\s\S]*?\bend\b   # these only refuse a parameter
    | ^\s*(?:input|output|parameter|template)\b.*
    | ^\ *(?:\(\*.*\*\)\ )?(?:logic|\w+_t)\b(?!\s*\w+\s=)[^;=(]*(?:\([^;=]*)?;   # declarations
    | ^\s*function\b.*
    | \b(?:localparam|constexpr)\ int\ \w+_(?:W|BITS)\ =[^;]*;   # widths
    | \bap_u?int<(?:[^<>()]|\([^()]*\))*>
    | \blogic\ (?:signed\ )?\[[^]]*\]
    | \bunused_\w+\ =[^;]*;
    """,
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Fault:
    """In `file`, which is relative to the tree, the characters from `start` to `end` become `replacement`."""

    file: Path
    start: int
    end: int
    replacement: str

    def planted_in(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]

    def described(self, text: str) -> str:
        """Its line, with the change in it as [old => new]."""
        begin, finish = text.rfind("\n", 0, self.start) + 1, text.index("\n", self.end)
        change = f"[{text[self.start : self.end]} => {self.replacement}]"
        words = (text[begin : self.start] + change + text[self.end : finish]).split()
        return f"{self.file.name}:{len(text[: self.end].splitlines())}: {' '.join(words)}"


def faults_in(file: Path, text: str) -> Iterator[Fault]:
    """Comments, declarations, widths and checks of parameters get none. Some will not compile."""
    code = _NOT_LOGIC.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)
    for match in _OPERATOR.finditer(code):
        if match[0] != "<=" or file.suffix != ".sv" or _compares(code, match.start()):
            yield Fault(file, *match.span(), _SWAPS[match[0]])
    for pattern, change in _RULES:
        for match in re.finditer(pattern, code):
            yield Fault(file, *match.span(), change(match[0]))
    for match in _ASSIGNMENT.finditer(code):
        yield Fault(file, *match.span(1), "")


def _compares(code: str, place: int) -> bool:
    """In SystemVerilog, `<=` assigns where it is the first sign of its statement outside all brackets."""
    before = code[code.rfind(";", 0, place) + 1 : place]
    return before.count("(") > before.count(")") or bool(re.search(r" <?= |\breturn\b", before))
