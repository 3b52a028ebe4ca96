import socket
import subprocess
import sys

import pytest

import dmf
from dmf_host.board import Board
from dmf_host.libiio import CHECKOUT_TOOLS, check_uri

LOAD = """
import ctypes.util, pathlib, platform, sys
from dmf_host import libiio
libiio.CHECKOUT_TOOLS = pathlib.Path(sys.argv[1])
ctypes.util.find_library = lambda name: sys.argv[2] or None
platform.system = lambda: sys.argv[3]
try:
    print(libiio.load_iio().version[0])
except libiio.DmfError as error:
    print(error)
"""


def load(tools, system_library, system="Linux"):
    command = [sys.executable, "-c", LOAD, str(tools), str(system_library), system]
    return subprocess.run(command, capture_output=True, text=True, check=True, env={}).stdout


def test_the_checkouts_library_needs_no_environment():
    assert load(CHECKOUT_TOOLS, "") == "0\n"


def test_outside_a_checkout_the_systems_library_serves(tmp_path):
    assert load(tmp_path, CHECKOUT_TOOLS / "lib" / "libiio.so.0") == "0\n"


@pytest.mark.parametrize(("found", "message"), [("", "is not installed"), ("libm.so.6", "does not suit")])
def test_a_missing_or_unsuitable_library_says_what_to_install(tmp_path, found, message):
    said = load(tmp_path, found)
    assert message in said
    assert "apt install libiio0" in said


def test_windows_with_no_library_says_what_to_install():
    assert "libiio is not installed" in load(CHECKOUT_TOOLS, "", "Windows")


@pytest.mark.parametrize("file", ["iio.py", "adi.py", "adi/__init__.py"])
def test_an_unrelated_module_of_the_same_name_is_named_and_not_run(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("print('ran')")
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        code = f"from dmf_host import libiio; libiio.open_daq3('ip:127.0.0.1:{bound.getsockname()[1]}')"
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False
        )
    assert f"{file} is not py" in done.stderr.splitlines()[-1]
    assert not done.stdout


@pytest.mark.parametrize("uri", ["", " ", "ip:", "ip: ", "ip::30431", "ip:[]:1", "usb:", "board", "ip:a\n"])
def test_a_uri_that_would_search_for_a_board_is_refused(uri):
    with pytest.raises(dmf.DmfError, match="names no board"):
        check_uri(uri)


def test_a_board_that_does_not_answer_gets_one_error_with_the_cause(link, capfd):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        board = Board(f"ip:127.0.0.1:{bound.getsockname()[1]}", link)
        with pytest.raises(dmf.DmfError, match=r"no board answers at ip:127.*connection refused"), board:
            pass
    assert capfd.readouterr().err == ""
