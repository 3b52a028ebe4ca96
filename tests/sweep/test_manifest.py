import pytest

import dmf
from dmf.sweep.manifest import read_manifest

CLEAN = "distance,file,lamp\n0.5,day 1/a.npy,red led\n-1.25,day 1/b.npy,blue\n"


def read(tmp_path, text):
    (tmp_path / "day 1").mkdir(exist_ok=True)
    (tmp_path / "day 1/b.npy").touch()  # a.npy is missing, as a failed capture may be
    (tmp_path / "list.csv").write_bytes(text.encode())
    return read_manifest(tmp_path / "list.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
        CLEAN.replace("0.5", '"0,5"'),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "\ufeffFriday's runs,,\nFile,notes.xlsx,\n\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN.replace("\n", "\nm,,\n", 1),
        CLEAN.replace("file", "scope trace"),
        CLEAN.replace("/b", "\\b"),
    ],
    ids=range(8),
)
def test_a_list_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    entries = read(tmp_path, text)
    assert [(entry.setting("distance"), entry.setting("lamp")) for entry in entries] == [
        ("0.5", "red led"),
        ("-1.25", "blue"),
    ]
    paths = [entry.path(entry.columns[entry.file_title]) for entry in entries]
    assert paths == [tmp_path / "day 1/a.npy", tmp_path / "day 1/b.npy"]


def test_a_value_that_could_be_thousands_stays_text(tmp_path):
    assert read(tmp_path, 'file,length\nx.npy,"1,250"\n')[0].columns["length"] == "1,250"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("-1.25", "-1,25"), "line 3, has more cells"),
        (CLEAN.replace("lamp", "Distance"), "two columns"),
        ("distance,lamp\n1,red\n", "no column of captures"),
        ("day 1/b.npy,1\n", "no column of captures"),
        ("file,lamp\n", "lists no captures"),
    ],
)
def test_a_list_that_cannot_be_trusted_is_refused(tmp_path, text, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        read(tmp_path, text)
