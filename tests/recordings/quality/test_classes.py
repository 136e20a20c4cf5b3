import pytest

from cirl.recordings.notes import Notes
from cirl.recordings.quality.classes import note_classes


def noted(counts):
    note_classes([label for label, count in counts.items() for _ in range(count)], notes := Notes())
    return {problem.code: problem.message for problem in notes.problems()}


@pytest.mark.parametrize("slip", ["lemonn", "lemn", "lemno", "lemin", "le_mon"])
def test_a_slip_is_pointed_out_with_its_mend(slip):
    assert f"--rename '{slip}=lemon'" in noted({"lemon": 30, "melon": 30, slip: 6})["similar-labels"]


@pytest.mark.parametrize(
    "labels",
    [("ethanol", "methanol"), ("beef", "beer"), ("dose 10", "dose 100"), ("class_a", "class_b"), ("her2+", "her2-")],
)
def test_labels_that_differ_on_purpose_are_not(labels):
    assert noted(dict.fromkeys(labels, 10)) == {}


def test_a_class_too_small_to_learn():
    assert "'gin' (2)" in noted({"tea": 20, "rum": 9, "gin": 2})["small-class"]
