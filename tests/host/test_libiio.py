import socket
import subprocess
import sys

import pytest

import dmf
from dmf_host.board import Board
from dmf_host.libiio import CHECKOUT_TOOLS, check_uri

LOAD = """
import ctypes.util, pathlib, sys
from dmf_host import libiio
libiio.CHECKOUT_TOOLS = pathlib.Path(sys.argv[1])
ctypes.util.find_library = lambda name: sys.argv[2] or None
try:
    print(libiio.load_iio().version[0])
except libiio.DmfError as error:
    print(error)
"""


def load(tools, system_library):
    command = [sys.executable, "-c", LOAD, str(tools), str(system_library)]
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
