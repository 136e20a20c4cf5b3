"""Bosch's BME688 and BME690 boards: a `.bmerawdata` file and the `.bmelabelinfo` beside it."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cirl.errors import CirlError
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.notes import Notes
from cirl.recordings.table import Column, Source, Table, ranges

_GAS, _STEP, _SENSOR = "resistance_gassensor", "heater_profile_step_index", "sensor_index"
_UPTIME = "timestamp_since_poweron"
_CHUNK = 2**24
# A byte that belongs in no number becomes a comma, which spoils its row and not the file.
_SPOIL = bytes(byte if byte in b"0123456789.+-eE\n" else ord(",") for byte in range(256))


def read(file: InputFile) -> list[Table]:
    """One sensor's scan after another, in the order in which they began."""
    source, data, notes = file.source, file.data, file.notes
    with unreadable_as(source.name, "Bosch raw data"):
        document, fields = _parse(source, data, notes)
        if lacking := [name for name in (_GAS, _STEP, _SENSOR, _UPTIME) if name not in fields]:
            raise CirlError(f"{source.name}: has no column with the key '{lacking[0]}'.")
        profiles = document.get("configBody", {}).get("sensorConfigurations", [])
        heater = {float(entry["sensorIndex"]): str(entry["heaterProfile"]) for entry in profiles}
        source.metadata["board"] = str(document.get("rawDataHeader", {}).get("boardId", ""))
    source.rows = len(fields[_GAS])
    scans = _whole_scans(fields)
    steps = scans.shape[1]
    left_out = "Rows of unfinished scans, and of scans with an error code, were left out"
    notes.add("incomplete-scans", left_out, [source.name], "row", source.rows - scans.size)
    if not scans.size:
        raise CirlError(f"{source.name}: holds no complete scan.")
    if len(set(heater.values())) > 1:
        notes.add(
            "heater-profiles", "The sensors run different heater profiles: add --confounder heater", [source.name]
        )

    rows, firsts = scans.ravel(), np.repeat(scans[:, 0], steps)
    seconds = fields[_UPTIME][firsts] / 1000
    clock = fields.pop("real_time_clock", np.zeros(source.rows))[firsts]
    if (running := (clock > 0) & (clock < 1e15)).any():
        source.began = float(np.median((clock - seconds)[running]) + seconds[0])
    tags = fields.pop("label_tag", np.zeros(source.rows))[firsts]
    columns = {
        "time": Column.of_numbers(seconds),
        "label": _named(tags, _label_names(source, np.unique(tags), notes)),
        "sensor": Column.of_numbers(fields[_SENSOR][rows]),
        "heater": _named(fields[_SENSOR][rows], heater),
    } | {name: Column.of_numbers(values[rows]) for name, values in fields.items() if name not in (_SENSOR, _UPTIME)}
    implied = {"channels": [_GAS], "time": "time", "time_unit": "s", "step": "1", "window": str(steps)}
    return [Table(columns, [source], np.zeros(len(rows), int), rows + 1, implied=implied)]


def _parse(source: Source, data: bytes, notes: Notes) -> tuple[dict, dict[str, np.ndarray]]:
    """The block of rows is read as CSV: as Python lists it would take ten times the memory."""
    opening = re.search(rb'"dataBlock"\s*:\s*\[', data)
    if opening is None:
        raise CirlError(f"{source.name}: has no dataBlock, so it is not Bosch raw data.")
    closing = data.find(b"}", opening.end())
    after = data.find(b'"', opening.end(), closing if closing > 0 else len(data))
    end = data.rfind(b"]", opening.end(), after if after > 0 else closing if closing > 0 else len(data))
    if closing < 0:  # the board lost power
        notes.damaged([f"{source.name} last line"])
    document = json.loads(data[: opening.end()] + (data[end:] if closing > 0 else b"]}}"))
    keys = [column["key"] for column in document["rawDataBody"]["dataColumns"]]
    chunks = (data[at : min(at + _CHUNK, end)] for at in range(opening.end(), end, _CHUNK))
    block = b"".join(chunk.translate(None, b" \t\r\n[") for chunk in chunks).replace(b"],", b"\n").rstrip(b"],\n")
    if not block:
        raise CirlError(f"{source.name}: holds no rows.")
    damaged: list[str] = []

    def skip(row: pa.csv.InvalidRow) -> str:
        damaged.append(f"{source.name} row {row.number}")
        return "skip"

    table = pa.csv.read_csv(
        pa.BufferReader(block.replace(b"true", b"1").replace(b"false", b"0").translate(_SPOIL) + b"\n"),
        pa.csv.ReadOptions(column_names=keys, use_threads=False),
        pa.csv.ParseOptions(invalid_row_handler=skip),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.float64())),
    )
    notes.damaged(damaged)
    return document, {name: table[name].to_numpy() for name in keys}


def _whole_scans(fields: dict[str, np.ndarray]) -> np.ndarray:
    """The rows, `(scans, steps)`, in which one sensor runs through every heater step without an error."""
    order = np.argsort(fields[_SENSOR], kind="stable")
    step, sensor = fields[_STEP][order], fields[_SENSOR][order]
    valid = ((fields.get("error_code", 0) == 0) & (np.abs(fields[_UPTIME]) < 1e15))[order]
    follows = np.r_[False, (np.diff(step) == 1) & (np.diff(sensor) == 0) & valid[1:] & valid[:-1]]
    starts = np.flatnonzero(~follows)
    lengths = np.diff(np.r_[starts, len(order)])
    fit = (step[starts] == 0) & valid[starts] if len(order) else np.zeros(len(starts), bool)
    steps = int(lengths[fit].max(initial=1))
    starts = starts[fit & (lengths == steps)]
    scans = order[ranges(starts, np.full(len(starts), steps))].reshape(-1, steps)
    return scans[np.argsort(scans[:, 0])]


def _label_names(source: Source, tags: np.ndarray, notes: Notes) -> dict[float, str]:
    file = source.file.with_suffix(".bmelabelinfo")
    if not file.is_file():
        return {}
    with unreadable_as(str(file), "Bosch labels"):
        entries = json.loads(file.read_bytes())["labelInformation"]
        names = {float(entry["labelTag"]): str(entry["labelName"]) for entry in entries}
    for tag in sorted(set(tags.tolist()) - names.keys()):
        notes.add("unnamed-tag", f"Tag {tag:g} is not in the label file, so its number is its label", [source.name])
    return names


def _named(numbers: np.ndarray, names: dict[float, str]) -> Column:
    values, codes = np.unique(numbers, return_inverse=True)
    cells = pa.array([names.get(value) or f"{value:g}" for value in values.tolist()]).take(codes)
    return Column(cells, np.full(len(codes), np.nan), np.ones(len(codes), bool))
