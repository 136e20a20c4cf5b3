import re

import numpy as np
import pandas as pd
import pytest

from cirl.errors import CirlError
from cirl.recordings import read

LABELS = ["green tea", "green tea", "rum", "rum"]


@pytest.mark.parametrize(
    "name",
    [
        "{label}_{n:02}",
        "{label}-{n}",
        "{label}{n}",
        "{label} ({n})",
        "2024030{n}_{label}",
        "data_{label}_{n}",
        "day{d}/{label}",
    ],
)
def test_labels_in_file_names_are_offered_with_their_pattern(name, write, tmp_path, log):
    for n, label in enumerate(LABELS):
        write(name.format(label=label, n=n, d=n % 2) + ".csv", log(seed=n))
    with pytest.raises(CirlError, match="--path") as stop:
        read(tmp_path)
    labels = read(tmp_path, path=re.search("--path '(.*?)'", str(stop.value))[1]).y
    assert [label.removeprefix("data_") for label in sorted(labels)] == LABELS
    assert set(read(tmp_path, label="folder").y) <= {tmp_path.name, "day0", "day1"}


@pytest.mark.parametrize("name", ["take {n}", "{d}/ann_{n}", "2024-03-0{n}", "run{d}_{n}", "tea{d}/{label}_{n}"])
def test_counts_and_dates_in_file_names_are_not_labels(name, write, tmp_path, log):
    for n, label in enumerate(LABELS):
        write(name.format(label=label, n=n, d=n % 2) + ".csv", log(seed=n))
    assert read(tmp_path).reading["label"] == "folder"


def test_a_label_above_the_header(write, tmp_path, log):
    for n, label in enumerate(LABELS):
        write(f"{n}.csv", f"Operator,{'ab'[n % 2]}\nSample Type,{label}\n\n{log(seed=n).to_csv(index=False)}")
    assert list(read(tmp_path).y) == LABELS


@pytest.mark.parametrize("lines", [LABELS, ["label", *LABELS], ["1", "1", "2", "2"]])
def test_a_plain_list_labels_equal_runs_of_rows(lines, write, tmp_path, log, holds):
    logs = [log(seed=seed, time=None) for seed in range(4)]
    data = write("X.csv", pd.concat(logs))
    write("y.txt", "\n".join(lines))
    recordings = read(tmp_path)
    holds(recordings, *logs)
    assert list(recordings.y) == lines[-4:]
    holds(read(data, **recordings.reading, predicting=True), *logs)


def test_each_list_goes_with_its_own_data(write, tmp_path):
    for split, labels in (("train", [1, 2, 1]), ("test", [3, 4])):
        np.save(tmp_path / f"X_{split}.npy", np.random.default_rng(len(labels)).normal(size=(len(labels), 3, 20)))
        write(f"y_{split}.csv", "\n".join(map(str, labels)))
    assert list(read(tmp_path).y) == list("34121")


def test_a_list_labels_files_in_order_only_when_told_to(write, tmp_path, log):
    for n in (1, 2, 9, 10):
        write(f"{n}.csv", log(seed=n))
    labels = write("labels.txt", "\n".join(LABELS))
    with pytest.raises(CirlError, match="--manifest"):
        read(tmp_path)
    assert list(read(tmp_path, manifest=labels).y) == LABELS
    write("labels.txt", "tea\nrum\ngin")
    with pytest.raises(CirlError, match="3 labels fit neither the 4 recordings"):
        read(tmp_path, manifest=labels)


def test_a_manifest_among_the_recordings_is_used(write, tmp_path, log, codes):
    for n in range(4):
        write(f"{n}.csv", log(seed=n))
    write("metadata.csv", pd.DataFrame({"file": [f"{n}.csv" for n in range(4)], "diagnosis": LABELS}))
    recordings = read(tmp_path)
    assert (list(recordings.y), codes(recordings)) == (LABELS, {"manifest-found"})
    assert set(read(tmp_path, manifest="none").y) == {tmp_path.name}


def test_a_manifest_joins_a_long_table_by_its_id(write, log, holds):
    logs = [log(seed=n, id=n) for n in range(4)]
    data = write("all.csv", pd.concat(logs))
    sheet = write("sheet.csv", pd.DataFrame({"ID": [3, 2, 1, 0], "class": LABELS[::-1], "t0": [1.5, 2.5, 3.5, 4.5]}))
    recordings = read(data, manifest=sheet)
    holds(recordings, *logs)
    assert (list(recordings.y), list(recordings.metadata["t0"])) == (LABELS, [4.5, 3.5, 2.5, 1.5])
    sheet.unlink()
    holds(read(data, **recordings.reading, predicting=True), *logs)


def test_a_column_for_each_class(write, log):
    labels = np.tile(["1-Octanol", "2-Butanol", "water"], 4)
    recordings = read(write("a.csv", log(time=None).join(pd.get_dummies(labels, dtype=int))))
    assert (list(recordings.y), recordings.channels) == (list(labels), ("MQ2", "MQ3"))


@pytest.mark.parametrize("layout", ["folders", "a label column", "one log"])
def test_a_list_of_the_classes_names_labels_nothing(layout, write, tmp_path, log):
    write("classes.txt", "rum\ntea")
    if layout == "folders":
        expected = [write(f"{label}/a.csv", log(seed=n)).parent.name for n, label in enumerate(["a", "b"])]
    else:
        write("1.csv", log(label="gin" if layout == "a label column" else None))
        expected = ["gin" if layout == "a label column" else tmp_path.name]
    assert list(read(tmp_path).y) == expected
