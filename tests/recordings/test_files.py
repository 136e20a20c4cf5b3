import os

import pytest

from cirl.errors import CirlError
from cirl.recordings import read


def test_what_else_lies_in_a_folder_is_named_and_passed_over(write, tmp_path, log, holds):
    write("tea/2.csv", log(seed=2))
    write("tea/10.CSV", log(seed=10))
    others = {"empty.csv": "", "head.csv": "time,MQ2,MQ3,humidity\n", "README.txt": "My nose.", "rig.png": b"\x89PNG"}
    others |= {"broken.xlsx": b"PK\x03\x04...", "answers.csv": "recording,label,score\n2.csv,tea,0.9\n"}
    for name, content in (others | {".hidden.csv": "1,2\n", "~$lock.xlsx": "x"}).items():
        write(f"tea/{name}", content)
    (tmp_path / "tea/loop").symlink_to(tmp_path)
    recordings = read([tmp_path, tmp_path / "tea/2.csv"])
    holds(recordings, log(seed=2), log(seed=10))
    named = {os.path.basename(place) for p in recordings.problems if p.code != "one-class" for place in p.where}  # noqa: PTH119
    assert named == set(others)


def test_paths_that_hold_nothing(tmp_path):
    with pytest.raises(CirlError, match="no such file"):
        read(tmp_path / "absent")
    with pytest.raises(CirlError, match="holds no file"):
        read(tmp_path)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(CirlError, match="limit is 1 GiB"):
        read(tmp_path)
