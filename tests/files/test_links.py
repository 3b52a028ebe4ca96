import pytest

import dmf

TEXT = "sample_rate_hz = 2e9\nqam = 16  # caf\N{LATIN SMALL LETTER E WITH ACUTE}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r"), TEXT.replace("\n", "\r\n")])
def test_a_link_file_reads_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "link.toml").write_bytes(text.encode(encoding))
    assert dmf.read_link(tmp_path / "link.toml") == dmf.LinkConfig(sample_rate_hz=2e9, qam=16)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("qam = 4\nroll_off = 0,25", "line 2.*decimal point"),
        ("carrier_hz = 50 MHz", "no unit"),
        ("rolloff = 0.2", "link.toml.*Did you mean roll_off"),
    ],
)
def test_a_bad_link_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "link.toml").write_text(text)
    with pytest.raises(dmf.DmfError, match=cause):
        dmf.read_link(tmp_path / "link.toml")
