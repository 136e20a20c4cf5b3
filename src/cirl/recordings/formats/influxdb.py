"""InfluxDB's exports: the CSV of a Flux query, annotated or not, and line protocol."""

import re

import numpy as np
import pandas as pd

from cirl.recordings.cells.names import key
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.arrays import sources_within
from cirl.recordings.formats.tables.readings import seconds_since_1970, table_of_readings
from cirl.recordings.formats.text.body import text_frame
from cirl.recordings.table import Table

_OF_THE_QUERY = ["", "result", "table", "_start", "_stop"]
_POINT = ["seconds", "_measurement", "_field", "_value"]
_NAMING_TAGS = ("entityid", "sensor", "sensorid", "sensorname", "channel", "name", "topic")
_HEADER = re.compile(r"(?i)\b(_time|result\W+table)\b")
_LINE = re.compile(r"(?m)^((?:[^\s#\\]|\\.)+) (.+) (\d+)[ \t]*$")
_PAIR = re.compile(r'(?:^|,)((?:[^,=\\]|\\.)+)=("(?:[^"\\]|\\.)*"|(?:[^,\\]|\\.)*)')


def read(file: InputFile) -> list[Table]:
    """Each field is a column. Tags that tell apart two series of one field, such as `device`, part the recordings."""
    with unreadable_as(file.name, "an InfluxDB export"):
        points = (_flux_points if _HEADER.search(file.text, 0, 20_000) else _line_points)(file)
        points = points.reset_index(drop=True).fillna(dict.fromkeys(points.columns.drop("seconds"), ""))
        tags = [name for name in points if name not in _POINT]
        labels = [name for name in tags if kind_of(name) == "label"]
        points["_name"] = _column_names(points, [name for name in tags if key(name) in _NAMING_TAGS])
        parting = [name for name in tags if name not in labels and points.groupby("_name")[name].nunique().max() > 1]
        parts = [part for _, part in points.groupby(parting, sort=False)] if parting else [points]
        sources = sources_within(file, [{name: part[name].iloc[0] for name in parting} for part in parts])
        return [
            table_of_readings(file, source, _readings(part, labels))
            for source, part in zip(sources, parts, strict=True)
        ]


def _readings(points: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    columns = [(points["_name"], points["_value"]), *((label, points[label]) for label in labels)]
    return pd.concat(
        pd.DataFrame({"seconds": points["seconds"], "name": name, "value": value}) for name, value in columns
    )


def _column_names(points: pd.DataFrame, naming_tags: list[str]) -> pd.Series:
    """A field's name, after its sensor's or its measurement's where that is needed to tell it from another."""
    names = points["_field"].replace("value", "")
    for column in (*naming_tags, "_measurement"):
        needed = (names == "") | (points.groupby(names)[column].transform("nunique") > 1)
        names = names.mask(needed, (points[column] + " " + names).str.strip())
    return names


def _flux_points(file: InputFile) -> pd.DataFrame:
    """Each of a query's tables may have a header of its own."""
    lines = file.text.split("\n")
    starts = [at for at, line in enumerate(lines) if _HEADER.search(line) and not line.startswith("#")]
    frames = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        rows = text_frame(
            file.source, "\n".join(lines[start:stop]), ["_time", *_POINT[1:], *_OF_THE_QUERY], file.notes, start
        )
        rows = rows.drop(columns=_OF_THE_QUERY, errors="ignore")
        rows = rows.assign(seconds=seconds_since_1970(rows.pop("_time")), _measurement=rows.get("_measurement", ""))
        if "_value" not in rows:  # pivoted, with a column a field
            rows = rows.melt(["seconds", "_measurement"], var_name="_field", value_name="_value").query("_value != ''")
        frames.append(rows.assign(_field=rows.get("_field", "value")))
    return pd.concat(frames)


def _line_points(file: InputFile) -> pd.DataFrame:
    points = []
    for number, line in enumerate(file.text.split("\n"), 1):
        if match := _LINE.match(line):
            series, fields, time = match.groups()
            measurement, tags = re.split(r"(?<!\\),|$", series, maxsplit=1)
            common = _pairs(tags) | {"seconds": float(time), "_measurement": measurement.replace("\\", "")}
            points += [common | {"_field": name, "_value": value} for name, value in _pairs(fields).items()]
        elif "=" in line and not line.startswith("#"):
            file.notes.damaged([f"{file.name} line {number}"])
    frame = pd.DataFrame(points)
    # The precision is not written down. It is seconds, or whichever thousandth of them gives a date before 2286.
    thousands = max(0, np.ceil((np.log10(frame["seconds"].median() + 1) - 10) / 3))
    values = frame["_value"].str.replace(r"^(-?\d+)[iu]$", r"\1", regex=True)
    return frame.assign(seconds=frame["seconds"] / 1000**thousands, _value=values)


def _pairs(text: str) -> dict[str, str]:
    return {name.replace("\\", ""): value.strip('"').replace("\\", "") for name, value in _PAIR.findall(text)}
