import os
import subprocess
import sys

import pytest

KERNEL = """
{first}
import dmf.dsp
import numba


@numba.njit(cache=True)
def twice(value):
    return 2 * value


print(twice(21), sum(twice.stats.cache_hits.values()))
"""


def run(folder, first=""):
    """The kernel's result, and whether it came from the cache. The user's own cache folder cannot be made."""
    (folder / "kernel.py").write_text(KERNEL.format(first=first))
    code = "import sys, importlib.util as u; s = u.spec_from_file_location('dmf.kernel', 'kernel.py');"
    code += "sys.modules[s.name] = m = u.module_from_spec(s); s.loader.exec_module(m)"
    environment = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


@pytest.mark.parametrize("first", ["", "import numba"])
def test_kernels_run_with_nowhere_to_write_a_cache(tmp_path, first):
    (tmp_path / "__pycache__").touch()
    assert run(tmp_path, first) == "42 0\n"


@pytest.mark.parametrize(("pattern", "size"), [("*.nbi", 0), ("*.nbi", 40), ("*.nbc", 0)])
def test_a_damaged_cache_is_made_again(tmp_path, pattern, size):
    run(tmp_path)
    (damaged,) = (tmp_path / "__pycache__").glob(pattern)
    os.truncate(damaged, size)
    assert [run(tmp_path), run(tmp_path)] == ["42 0\n", "42 1\n"]
