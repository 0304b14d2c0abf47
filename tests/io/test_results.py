import pytest
from astropy.table import Table

from analysis_lib.io.results import replacing, write_result


def test_a_result_replaces_only_another_result(tmp_path):
    for value in (1, 2):
        write_result(Table({"a": [value]}, meta={"kept": True}), tmp_path / "ours.ecsv", {"seed": value})
    assert Table.read(tmp_path / "ours.ecsv").meta == {"kept": True, "dwarfbook": {"seed": 2}}
    Table({"a": [3]}).write(tmp_path / "theirs.ecsv")
    with pytest.raises(FileExistsError, match=r"theirs\.ecsv"):
        write_result(Table({"a": [4]}), tmp_path / "theirs.ecsv", {})
    assert Table.read(tmp_path / "theirs.ecsv")["a"][0] == 3


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a") as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
