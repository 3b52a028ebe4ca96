"""The list of receivers. It imports none of them, so that the command's help stays quick."""

import os
import pkgutil
import re
import sys
from dataclasses import dataclass
from typing import Any, Literal

from dmf.link.errors import DmfError


@dataclass(frozen=True)
class Kind:
    """An engine is named as `module:function`, and is called with the options and then the job."""

    engine: str
    fixed_engine: str | None = None
    network: Literal["needed", "helps"] | None = None
    has_feedback: bool = False
    can_be_blind: bool = False


KINDS = {
    "dmf": Kind("dmf.engines.adaptive.engine:run", "dmf.engines.fixed.engine:run", "helps", True, True),
    "paper": Kind("dmf.engines.paper:run", "dmf.engines.paper:run", "needed"),
    "cmf": Kind("dmf.engines.paper:run", "dmf.engines.paper:run"),
    "lms": Kind("dmf.engines.classical:run_lms", has_feedback=True),
    "rls": Kind("dmf.engines.classical:run_rls", has_feedback=True),
    "volterra": Kind("dmf.engines.classical:run_volterra", has_feedback=True),
}
USERS_OWN = Kind("dmf.engines.external:run", has_feedback=True)
# As `dmf sweep` names them.
FORMS = (
    *KINDS,
    *(f"{name}-blind" for name, kind in KINDS.items() if kind.can_be_blind),
    *(f"{name}-fixed" for name, kind in KINDS.items() if kind.fixed_engine),
)
ORACLES = ("oracle-linear", "oracle-feedback")  # which only a sweep runs
_CODE_NAME = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def names_code(name: str) -> bool:
    return bool(_CODE_NAME.fullmatch(name))


def unknown_receiver(name: str, choices: tuple[str, ...]) -> DmfError:
    return DmfError(
        f"there is no receiver called {name!r}; choose from {', '.join(choices)}, "
        "or name your own as package.module:name."
    )


def load_user_receiver(name: str) -> Any:
    """Import `package.module:name`, from what is installed or else from the working folder."""
    sys.path.append(os.getcwd())  # noqa: PTH109
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise DmfError(f"cannot load the receiver {name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.pop()
