"""Whatever a file holds, reading it gives sound recordings or a `CirlError`."""

import io
import json
import os
import random
import re

import cbor2
import numpy as np
import pandas as pd
import pytest

from cirl.errors import CirlError
from cirl.recordings import read
from cirl.recordings.summary import as_json, describe

ROUNDS = int(os.environ.get("CIRL_FUZZ_ROUNDS", 60))
SCRAPS = [
    *'",;\t \n\r#.-:{}[]0\0\x1f', "", "1e308", "-1e308", "1e999", "9" * 30, "-200", "4294967295", "nan", "null", "true",
    "{}", "[]", "[[]]", '"\\ud800"', "²", "٣", "é", "24:61:00", "31/02/2024", "0001-01-01", "Total", "air",
    "time", "label",
]  # fmt: skip
OPTIONS = [
    {"window": 3}, {"window": "4s"}, {"baseline": 2}, {"length": "3s"}, {"step": "0.7s"}, {"step": 2}, {"group": "day"},
    {"marker": "#"}, {"sensor_rows": True}, {"regression": True, "label": "humidity"}, {"confounder": "label"},
    {"recording": "label"}, {"phase": "label", "ambient": "air"}, {"time": "MQ2"}, {"time": "label"},
    {"separator": ";"},
    {"decimal": "comma"}, {"channels": "*"}, {"group": "humidity"}, {"confounder": "time"}, {"ignore": "MQ2"},
]  # fmt: skip


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def samples(log):
    table = log(label=["air"] * 4 + ["tea"] * 8)
    dated = table.assign(time=pd.date_range("2024-03-01", periods=12, freq="s").strftime("%d/%m/%Y %H:%M:%S"))
    keys = (
        "sensor_index timestamp_since_poweron resistance_gassensor heater_profile_step_index label_tag real_time_clock"
    )
    block = [[0, 100 * n, 500.5 + n, n % 3, n // 6, 1_700_000_000 + n] for n in range(12)]
    stamps = [f"2024-03-04T10:00:0{n}Z" for n in range(8)]
    sensors = [{"name": "CO"}, {"name": "H2"}]
    return {
        "plain.csv": table.to_csv(index=False),
        "dated.csv": "A title\n# note\n" + dated.to_csv(index=False, sep=";", decimal=","),
        "bare.txt": table.to_csv(index=False, header=False, sep=" "),
        "pairs.log": "".join(f"10:00:{n:02}.500 -> MQ2: {n * n}, MQ3={n}.5\n" for n in range(8)),
        "stacked.csv": log().melt("time", var_name="sensor").to_csv(index=False),
        "cyranose.csv": '"Cyranose"\n"6/16/2026","3:8 PM"\n' + log(Flag=[0, 1, 1, *[3] * 8, 0]).to_csv(index=False),
        "cells.csv": log(more='{"S1": 5, "S2": [1, 2]}').to_csv(index=False),
        "records.json": json.dumps({"id": 1, "rows": [{"data": record} for record in table.to_dict("records")]}),
        "columns.json": json.dumps([table.to_dict("list")] * 2),
        "lines.jsonl": table.to_json(orient="records", lines=True),
        "tea.1.json": json.dumps({"payload": {"interval_ms": 250, "sensors": sensors, "values": [[1, 2], [3, 4]]}}),
        "a.bmerawdata": json.dumps(
            {"rawDataBody": {"dataColumns": [{"key": k} for k in keys.split()], "dataBlock": block}}
        ),
        "a.parquet": saved(table.to_parquet),
        "a.xlsx": saved(table.to_excel),
        "a.npz": saved(lambda file: np.savez(file, X=np.ones((2, 3, 9)).cumsum(axis=2), y=["a", "b"])),
        "a.npy": saved(lambda file: np.save(file, np.ones((2, 3, 9)).cumsum(axis=2))),
        "tea.1.cbor": cbor2.dumps({"payload": {"interval_ms": 250, "sensors": sensors, "values": [[1, 2], [3, 4]]}}),
        "scans.csv": pd.DataFrame(block, columns=keys.split()).to_csv(index=False),
        "a.lvm": "LabVIEW Measurement\t\nDelta_X\t2\t1\nX_Value\tS1\tS2\tComment\n\t1.5\t2\n\t3.5\t4\n" * 2,
        "a.dat": "".join(f"{n % 2};10 1:{n}.5 2:{n * n} 4:7\n" for n in range(8)),
        "a.arff": "@relation r\n@attribute S1 real\n@attribute y {a,b}\n@data\n1.5,a\n{0 2.5, 1 b}\n3,'a'\n",
        "a.ts": "@problemName r\n@classLabel true a b\n@data\n1,2,4:5,?,6:a\n3,2,5:8,7,9:b\n",
        "a.edf": "# EdfVersion=4.0\n" + log().rename(columns={"time": "Epoch_UTC"}).to_csv(index=False, sep="\t"),
        "a.lp": "".join(f"nose,label=tea MQ2={n * n},MQ3={n}i {1709546400 + n}000\n" for n in range(8)),
        "flux.csv": ",result,table,_time,_value,_field\n" + "".join(f",,0,{at},{at[-2]}.5,MQ2\n" for at in stamps),
        "states.csv": "entity_id,state,last_changed\n" + "".join(f"sensor.voc,{at[-2]}.5,{at}\n" for at in stamps),
        "plx.txt": "LABEL,Time,MQ2,MQ3\n" + "".join(f"DATA,TIME,{n * n},{n}.5\n" for n in range(8)),
        "sheet.csv": "file,start,end,label\nlog.csv,2,6,tea\nlog.csv,00:00:07,11,rum\n",
    }


def damaged(data, rng):
    for _ in range(rng.randint(0, 4)):
        tokens = list(re.finditer(rb"[\w.]+|[^\w.]", data)) or list(re.finditer(b"", data))
        start, end = rng.choice(tokens).span()
        scrap, reach = rng.choice(SCRAPS).encode(), rng.choice([5, 40, 400])
        data = rng.choice(
            [
                data[:start] + scrap + data[end:],
                data[:start] + scrap + data[end:],
                data.replace(data[start:end], scrap),
                data[:start] + data[start + reach :],
                data[: start + reach] + data[start:],
                data[:start] + rng.randbytes(end - start) + data[end:],
            ]
        )
    return data


@pytest.mark.parametrize("sample", range(28))
def test_damaged_files(sample, write, log):
    name, content = list(samples(log).items())[sample]
    content, readable = content.encode() if isinstance(content, str) else content, 0
    for seed in range(ROUNDS):
        rng = random.Random(f"{name}{seed}")
        paths = [write(name, damaged(content, rng)), write(f"other/{name}", damaged(content, rng))][: rng.randint(1, 2)]
        settings = {key: value for option in rng.sample(OPTIONS, rng.randint(0, 2)) for key, value in option.items()}
        if name == "sheet.csv":
            settings[rng.choice(["manifest", "exposures"])], paths = paths[0], write("log.csv", log())
        try:
            first = read(paths, guess=rng.random() < 0.7, **settings)
            again = read(paths, predicting=True, **json.loads(json.dumps(first.reading)))
        except CirlError:
            continue
        readable += 1
        assert first.about["label"].notna().all()
        assert json.dumps(as_json(first), allow_nan=False)
        for recordings in (first, again):
            assert describe(recordings)
            assert len(recordings) == len(recordings.about) == len(recordings.confounders) > 0
            assert recordings.about["recording"].is_unique
            assert all(x.size and len(x) == len(first.channels) and not np.isinf(x).any() for x in recordings.X)
    assert readable
