import os
import subprocess

import pytest

import dmf
from dmf.files.models import packaged_model
from dmf_host.board import Board
from dmf_host.core import CoreClient
from dmf_host.libiio import CHECKOUT_TOOLS
from dmf_host.virtual import VirtualBoard


@pytest.fixture(scope="session")
def link():
    """The paper's link with a short frame, which keeps each capture cheap."""
    return dmf.LinkConfig(frame_symbols=2000)


@pytest.fixture(scope="session")
def waveform(link):
    return dmf.modulate(link, dmf.frame_symbols(link))


@pytest.fixture
def virtual(link):
    """A stock board, which must be left with no connection open."""
    with VirtualBoard(link) as board:
        yield board
        assert board.connections_left() == 0


@pytest.fixture(scope="session")
def model():
    return packaged_model("dmf")


@pytest.fixture
def with_core(link, model):
    with VirtualBoard(link, model=model) as board:
        with Board(board.uri, link) as client:
            CoreClient(client).restart()  # waits for the golden model to compile
        yield board
        assert board.connections_left() == 0


@pytest.fixture(scope="session")
def iio_tool():
    def run(name, uri, *arguments):
        path = os.pathsep.join([str(CHECKOUT_TOOLS / "bin"), *os.get_exec_path()])
        command = [name, "-u", uri, *arguments]
        done = subprocess.run(command, capture_output=True, timeout=60, env=os.environ | {"PATH": path})
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    return run
