import pytest

from cirl.errors import CirlError
from cirl.recordings import read

LABELS = ["lemon", "Lemon", "lemonn", "tea", "Specimen 1", "Specimen 2"]


@pytest.fixture
def folder(write, tmp_path, log):
    for row, label in enumerate(LABELS):
        write(f"old/{row}.csv", log(seed=row, label=label, board=row % 2))
    return tmp_path / "old"


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({"rename": "LEMONN=lemon", "drop": "label=specimen*"}, ["lemon"] * 3 + ["tea"]),
        ({"rename": ["lemonn=lemon"], "keep": "label=lemon"}, ["lemon"] * 3),
        ({"rename": "lemon*=fruit", "drop": ["label=lemonn", "board=1"]}, ["fruit", "Specimen 1"]),
        ({"keep": ["label=tea", "label=lemon", "board=1"]}, ["lemon", "tea"]),
        ({"keep": "label=tea,lemonn", "rename": ["tea=lemonn", "lemonn=tea"]}, ["tea", "lemonn"]),
    ],
)
def test_recordings_are_chosen_and_labels_mended(settings, labels, folder):
    recordings = read(folder, **settings)
    assert list(recordings.y) == labels
    assert list(read(folder, **recordings.reading, predicting=True).y) == labels


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"drop": "label=lemmon"}, "fits no recording. Did you mean 'lemon'"),
        ({"rename": "coffee=tea"}, "--rename coffee=tea fits no recording"),
        ({"keep": "bord=1"}, "Did you mean 'board'"),
        ({"keep": "tea"}, "COLUMN=VALUE"),
        ({"keep": "label=tea", "drop": "board=1"}, "leave no recording"),
    ],
)
def test_a_mistyped_choice_stops(settings, message, folder):
    with pytest.raises(CirlError, match=message):
        read(folder, **settings)


def test_a_model_answers_for_values_that_training_never_left_out(folder, write, log, codes):
    reading = read(folder, keep=["board=0", "label=lemon*"]).reading
    files = [write(f"new/{board}.csv", log(seed=board, board=board)) for board in range(3)]
    files.append(write("new/3.csv", log(seed=3)))
    new = read(files, **reading, predicting=True)
    assert ([name[-5] for name in new.about["recording"]], "not-chosen" in codes(new)) == (["0", "2", "3"], True)
    assert len(read(files[1], **reading, predicting=True)) == 1
    assert len(read(files, **reading | {"keep": "board=1"}, predicting=True)) == 1


def test_a_blank_can_be_renamed_to_a_dose(write, tmp_path, log):
    for seed, name in enumerate(["10", "blank"]):
        write(f"{name}/a.csv", log(seed=seed))
    assert list(read(tmp_path, regression=True, rename="blank=0").y) == [10, 0]
