"""Keeps Numba's cache from ever stopping a run: it only saves time.

Numba raises if it has nowhere to write, if the disk is full, or if a cache file is damaged. It has no setting
for that, so dmf's kernels get a cache that forgives. Other packages' kernels are left as they are.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def forgive_cache_faults() -> None:
    """Act now if Numba is loaded, or else once it is: loading it takes 0.3 s, and many commands never do."""
    if "numba" in sys.modules:
        _replace_cache()
    else:
        sys.meta_path.insert(0, _AfterNumba())


class _AfterNumba:
    """An import hook, which finds Numba as usual and acts once it has loaded."""

    _is_searching = False

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name != "numba" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_searching = False
        if spec:
            execute = spec.loader.exec_module

            def execute_and_replace(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # under cocotb, one loader serves every module
                    _replace_cache()

            spec.loader.exec_module = execute_and_replace
        return spec


def _replace_cache() -> None:
    from numba.core import caching, dispatcher

    class ForgivingCache(caching.FunctionCache):
        def load_overload(self, *key: Any) -> Any:
            try:
                return super().load_overload(*key)
            except Exception:  # unpickling a damaged file may raise anything
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, *entry: Any) -> None:
            with suppress(Exception):  # this reads the index too, which may be damaged and read-only
                super().save_overload(*entry)

    def cache_for(function: Callable[..., Any]) -> Any:
        if not function.__module__.startswith("dmf."):
            return caching.FunctionCache(function)
        try:
            return ForgivingCache(function)
        except RuntimeError:  # no folder can be written
            return caching.NullCache()

    setattr(dispatcher, "FunctionCache", cache_for)  # noqa: B010 (mypy takes it for a class)
