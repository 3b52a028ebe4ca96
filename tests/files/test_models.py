import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from dmf import DmfError, LinkConfig
from dmf.files.models import KINDS, PACKAGED, model_for, model_path, packaged_model, read_model, write_model

PACKAGED_DMF = model_path(PACKAGED, "dmf")


def edited(path, **changes):
    with safe_open(PACKAGED_DMF, "np") as stored:
        description = json.loads(stored.metadata()["dmf"])
    save_file(load_file(PACKAGED_DMF), path, {"dmf": json.dumps(description | changes)})


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_is_written_back_byte_for_byte_and_its_digest_is_the_files(kind, tmp_path):
    write_model(tmp_path / "copy", packaged_model(kind))
    written = (tmp_path / "copy").read_bytes()
    assert written == model_path(PACKAGED, kind).read_bytes()
    assert packaged_model(kind).digest == hashlib.sha256(written).hexdigest()


def test_a_float_only_model_keeps_its_link(tmp_path):
    link = LinkConfig(constellation=(1, 1j, -1, -2j), frame_symbols=500)
    write_model(tmp_path / "m", replace(packaged_model("dmf"), link=link, integer=None))
    model = read_model(tmp_path / "m")
    assert (model.link, model.integer) == (link, None)


def with_one_bit_flipped(path):
    content = bytearray(PACKAGED_DMF.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.mkdir(), "is not a file"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_bytes(PACKAGED_DMF.read_bytes()[:-1]), "cut short"),
        (lambda path: path.write_bytes(PACKAGED_DMF.read_bytes()[:100]), "cut short"),
        (lambda path: path.write_text("time,volts\n0,1\n"), "not a safetensors file"),
        (lambda path: save_file({"w": np.ones(3)}, path), "not a dmf model"),
        (lambda path: save_file({"w": np.ones(3)}, path, {"dmf": "[]"}), "damaged"),
        (lambda path: edited(path, format_version=2), "format version 2.*Upgrade"),
        (lambda path: edited(path, link={"span_symbols": 6}), "damaged.*144 taps"),
        (lambda path: edited(path, kind="paper"), "damaged"),
        (lambda path: edited(path, layers=0), "damaged"),
        (lambda path: edited(path, integer={}), "damaged"),
        (with_one_bit_flipped, "checksum"),
    ],
)
def test_a_bad_file_gets_an_error_that_names_it(make, message, tmp_path):
    make(tmp_path / "bad")
    with pytest.raises(DmfError, match=f"bad .*{message}"):
        read_model(tmp_path / "bad")


def test_a_model_serves_any_constellation_but_no_other_pulse_or_receiver():
    assert model_for(LinkConfig(qam=256, frame_symbols=999), "dmf") is packaged_model("dmf")
    with pytest.raises(DmfError, match="another link: carrier_hz is 50000000, not 60000000"):
        model_for(LinkConfig(carrier_hz=60e6), "dmf", PACKAGED_DMF)
    with pytest.raises(DmfError, match="for the dmf receiver, not the paper one"):
        model_for(LinkConfig(), "paper", PACKAGED_DMF)
