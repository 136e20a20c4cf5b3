import pandas as pd

from cirl.recordings import read


def test_parquet(tmp_path, log, holds):
    stamped = log(time=pd.date_range("2024-03-01", periods=12, freq="s", tz="Europe/Rome"), label="007")
    stamped.astype({"label": "category"}).to_parquet(tmp_path / "flat.parquet")
    records = log().drop(columns="time").to_dict("records")
    pd.DataFrame({"time": log()["time"], "sensors": records}).to_parquet(tmp_path / "nested.parquet")
    pd.DataFrame([log().to_dict("list")]).to_parquet(tmp_path / "lists.parquet")
    for name in ("nested", "lists", "flat"):
        holds(recordings := read(tmp_path / f"{name}.parquet"), log())
    assert (recordings.y[0], recordings.step_seconds, recordings.dated) == ("007", 1, True)
