import subprocess
from pathlib import Path

import pytest

from dmf.files.models import read_model
from sim.core.test_core import LONG, check_story
from sim.design import Design


@pytest.mark.skipif(LONG, reason="`make sim` tests the link that was built")
def test_the_core_serves_128_taps_at_16_samples_per_symbol(tmp_path):
    link_file = Path(__file__).parents[1] / "kernels" / "second_link.toml"
    options = ["--link", link_file, "--receiver", "dmf", "--blocks", "400", "--out", tmp_path]
    subprocess.run(["dmf", "train", *options], check=True)
    model = read_model(tmp_path / "dmf.safetensors")
    check_story(Design(model.link, {"dmf": model}), "slow", 10_000, 0)
