import pytest

from cirl.errors import CirlError
from cirl.recordings import read_text


@pytest.mark.parametrize("cell", ["{}", "(2024-03-01 10:00:00,{})"])
def test_recordings_may_differ_in_length(cell):
    series = [[[1, 2, 4, 3], [5, 7, 6, 9]], [[3, 2, 5], [8, 7, 9]]]
    lines = [":".join(",".join(map(cell.format, channel)) for channel in each) for each in series]
    top = f"# made up\n@problemName nose\n@timeStamps {len(cell) > 2}\n@classLabel true a b\n@data\n"
    recordings = read_text(f"{top}{lines[0]}:a\n{lines[1]}:b\n")
    assert ([x.tolist() for x in recordings.X], list(recordings.y)) == (series, ["a", "b"])


def test_a_quantity_is_not_taken_for_classes():
    text = "@problemName nose\n@targetLabel true\n@data\n1,2,4:0.5\n3,2,5:1.5\n"
    with pytest.raises(CirlError, match="--regression"):
        read_text(text)
    assert list(read_text(text, regression=True).y) == [0.5, 1.5]
