import shutil

import pytest
from typer.testing import CliRunner

import dmf
from dmf.files.models import PACKAGED, model_path
from dmf_cli.main import app


def test_a_folder_without_both_models_is_refused_before_any_work(tmp_path):
    def report():
        arguments = ["report", "--models", str(tmp_path), "--out", str(tmp_path / "report.html")]
        CliRunner().invoke(app, arguments, catch_exceptions=False)

    with pytest.raises(dmf.DmfError, match="does not exist"):
        report()
    for kind in ("dmf", "paper"):
        shutil.copy(model_path(PACKAGED, "dmf"), model_path(tmp_path, kind))
    with pytest.raises(dmf.DmfError, match="is for the dmf receiver"):
        report()
