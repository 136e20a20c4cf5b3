import json
import os

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cirl.errors import CirlError
from cirl.recordings import read, read_text


def nested(log):
    return [
        {"time": t, "sensors": {"MQ2": a, "MQ3": b}, "env": {"humidity": h}} for t, a, b, h in log.to_numpy().tolist()
    ]


DOCUMENTS = {
    "records": lambda log: log.to_json(orient="records"),
    "columns": lambda log: json.dumps(log.to_dict("list")),
    "pandas": lambda log: log.to_json(),
    "split": lambda log: log.to_json(orient="split"),
    "by id": lambda log: json.dumps({f"-N{at}": record for at, record in enumerate(nested(log))}),
    "nested": lambda log: json.dumps({"device": {"id": 7}, "log": {"readings": nested(log)}}, indent=1),
    "lines": lambda log: "\n".join(map(json.dumps, nested(log))),
    "greeting": lambda log: "Booting\nWiFi up\n" + "\n".join(map(json.dumps, nested(log))),
    "list of lists": lambda log: json.dumps([nested(log)]),
    "cut-off lines": lambda log: "\n".join(map(json.dumps, nested(log))) + '\n{"time": 12, "sens',
    "cut-off list": lambda log: "[\n" + ",\n".join(map(json.dumps, nested(log))) + ',\n{"time": 12, "sens',
    "numbers as text": lambda log: log.astype(str).to_json(orient="records"),
    "pairs": lambda log: json.dumps(
        [{"sensors": [{"name": k, "value": v} for k, v in record.items()]} for record in log.to_dict("records")]
    ),
    "traces": lambda log: json.dumps({"sensors": [{"name": k, "values": v} for k, v in log.to_dict("list").items()]}),
    "in a cell": lambda log: pd.DataFrame(
        {"time": log["time"], "payload": map(json.dumps, log.drop(columns="time").to_dict("records"))}
    ).to_csv(index=False),
}


@pytest.mark.parametrize("form", DOCUMENTS)
def test_json(form, log, holds):
    holds(read_text(DOCUMENTS[form](log())), log())


def test_json_with_several_recordings(log, holds):
    logs = [log(seed=1), log(seed=2)]
    for rows in (lambda one: {"readings": nested(one)}, lambda one: one.to_dict("list")):
        recordings = read_text(
            json.dumps([{"label": label} | rows(one) for label, one in zip("ab", logs, strict=True)])
        )
        holds(recordings, *logs)
        assert list(recordings.y) == ["a", "b"]


@pytest.mark.parametrize("depth", [40, 100_000])
def test_deep_json_is_refused(depth):
    with pytest.raises(CirlError, match="nested more than 32"):
        read_text('{"a":' * depth + "[1,2]" + "}" * depth)


def test_parquet(tmp_path, log, holds):
    stamped = log(time=pd.date_range("2024-03-01", periods=12, freq="s", tz="Europe/Rome"), label="007")
    stamped.astype({"label": "category"}).to_parquet(tmp_path / "flat.parquet")
    pd.DataFrame(nested(log())).to_parquet(tmp_path / "nested.parquet")
    pd.DataFrame([log().to_dict("list")]).to_parquet(tmp_path / "lists.parquet")
    for name in ("nested", "lists", "flat"):
        holds(recordings := read(tmp_path / f"{name}.parquet"), log())
    assert (recordings.y[0], recordings.step_seconds, recordings.dated) == ("007", 1, True)


def test_a_workbook_under_another_name_with_a_sheet_a_recording(tmp_path, log, holds):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the rig"])
    for seed, title in enumerate(["tea", "coffee"]):
        sheet, table = book.create_sheet(title), log(seed=seed, time=[f"10:00:{n:02}" for n in range(12)])
        rows = table.to_numpy().tolist()
        for row in [["# above"], ["Rate", 1], [], list(table), *rows[:5], ["# inside"], *rows[5:], ["# below"]]:
            sheet.append(row)
    book.save(file := tmp_path / "RUN.XLS")
    recordings = read(tmp_path, label="sheet")
    holds(recordings, log(seed=0), log(seed=1))
    assert list(recordings.y) == ["tea", "coffee"]
    holds(read(file, sheet="Coffee"), log(seed=1))
    with pytest.raises(CirlError, match=r"no sheet 'rum'.*tea, coffee"):
        read(file, sheet="rum")


def test_a_workbook_with_a_far_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(CirlError, match="XFD1048576"):
        read(tmp_path)


def test_npz(tmp_path):
    rng = np.random.default_rng(0)
    X, humidity = rng.normal(100, 1, (4, 3, 9)), rng.uniform(30, 60, (4, 9))
    np.savez(tmp_path / "all.npz", X=X, y=[0, 1, 1, 0], humidity=humidity, day=list("aabb"), channels=list("ABC"))
    recordings = read(tmp_path, group="day")
    np.testing.assert_array_equal(recordings.X, X)
    np.testing.assert_array_equal(np.stack(recordings.confounders["humidity"]), humidity)
    assert (recordings.channels, "".join(recordings.y), "".join(recordings.groups)) == (tuple("ABC"), "0110", "aabb")


def test_npz_of_columns(tmp_path, log, holds):
    np.savez(tmp_path / "one.npz", **log().to_dict("series"))
    holds(read(tmp_path), log())


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "objects.npz", X=np.array([{"a": 1}], object))
    with pytest.raises(CirlError, match=r"objects\.npz: cannot be read"):
        read(tmp_path)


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
