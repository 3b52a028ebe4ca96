import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_an_option_does_not_override_the_makefiles_of_tools(tmp_path):
    (tmp_path / "inner.mk").write_text("LINK = linker\nshow:\n\t@echo $(LINK)\n")
    (tmp_path / "probe.mk").write_text(f"probe:\n\t@echo $$LINK; make -s -f {tmp_path}/inner.mk\n")
    command = ["make", "-s", "-f", "Makefile", "-f", tmp_path / "probe.mk", "probe", "LINK=my link.toml"]
    assert subprocess.check_output(command, cwd=ROOT, text=True).splitlines() == ["my link.toml", "linker"]
