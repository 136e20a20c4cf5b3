import json

import pandas as pd
import pytest

from cirl.errors import CirlError
from cirl.recordings import read_text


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
