import pytest

from cirl.errors import CirlError
from cirl.output import write_file, write_files


def test_no_file_is_replaced_unless_all_can_be(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(CirlError, match="b: cannot be written"):
        write_files({tmp_path / "a": "new", tmp_path / "a/b": "new"})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    (file := tmp_path / "a").touch(0o600)
    write_file(file, "new")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o600)
