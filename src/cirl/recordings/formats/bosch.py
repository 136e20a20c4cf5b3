"""Bosch's BME688 and BME690 boards: the board's `.bmerawdata`, and the `.bmespecimen` that AI-Studio exports.

The rows stay as they were logged. `cirl.recordings.scans` finds the scans among them.
"""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cirl.errors import CirlError
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.table import Column, Table

_GAS, _UPTIME = "resistance_gassensor", "timestamp_since_poweron"
_STEP, _SENSOR = "heater_profile_step_index", "sensor_index"
_CHUNK = 2**24
# A byte that belongs in no number becomes a comma, which spoils its row and not the file.
_SPOIL = bytes(byte if byte in b"0123456789.+-eE\n" else ord(",") for byte in range(256))

Fields = dict[str, np.ndarray]
Heating = dict[str, list[list[float]]]
"""Each profile's temperature and duration at each step."""


def read(file: InputFile) -> list[Table]:
    data = file.text.encode() if b"\0" in file.data[:16] else file.data  # a large file is not worth decoding
    with unreadable_as(file.name, "Bosch data"):
        reader = _specimen if b'"specimenDataPoints"' in data else _raw_data
        fields, profile_of, heating = reader(file, data)
        if lacking := [name for name in (_GAS, _STEP, _SENSOR, _UPTIME) if name not in fields]:
            raise CirlError(f"{file.name}: has no column with the key '{lacking[0]}'.")
        shares = {
            name: [[t, round(d / sum(d for _, d in steps), 3)] for t, d in steps] for name, steps in heating.items()
        }
    count = file.source.rows = len(fields[_GAS])
    seconds, clock = fields.pop(_UPTIME) / 1000, fields.pop("real_time_clock", np.zeros(count))
    seconds[~(np.abs(seconds) < 1e12)] = np.nan
    if (running := (clock > 0) & (clock < 1e15) & ~np.isnan(seconds)).any():
        file.source.began = float(np.median((clock - seconds)[running]) + seconds[running][0])
    columns = {"time": Column.of_numbers(seconds), "sensor": Column.of_numbers(fields[_SENSOR])}
    if profile_of:
        columns["heater"] = Column.of_names(fields[_SENSOR], profile_of)
    columns |= {name: Column.of_numbers(values) for name, values in fields.items() if name != _SENSOR}
    implied = {"channels": [_GAS], "time": "time", "time_unit": "s"}
    owner, lines = np.zeros(count, int), np.arange(count) + 1
    return [Table(columns, [file.source], owner, lines, implied=implied, heater_profiles=shares)]


def _raw_data(file: InputFile, data: bytes) -> tuple[Fields, dict[float, str], Heating]:
    document, block = _split(file, data, "dataBlock")
    header, configuration = document.get("rawDataHeader", {}), document.get("configBody", {})
    file.source.metadata["board"] = str(header.get("boardId", ""))
    file.source.metadata["session"] = str(header.get("seedPowerOnOff", ""))
    sensors = configuration.get("sensorConfigurations", [])
    return (
        _fields(file, block, document["rawDataBody"]["dataColumns"]),
        {float(sensor["sensorIndex"]): str(sensor["heaterProfile"]) for sensor in sensors},
        {str(each["id"]): each.get("temperatureTimeVectors", []) for each in configuration.get("heaterProfiles", [])},
    )


def _specimen(file: InputFile, data: bytes) -> tuple[Fields, dict[float, str], Heating]:
    """A specimen's rows name their scan, which names its sensor, which names its profile."""
    document, block = _split(file, data, "specimenDataPoints")
    specimen = document["data"]
    fields = _fields(file, block, specimen["dataColumns"])
    file.source.metadata["label"] = str(specimen["specimenData"].get("label") or "")
    index_of = {sensor["id"]: sensor.get("index", sensor["id"]) for sensor in specimen.get("sensors", [])}
    cycles = {cycle["id"]: cycle for cycle in specimen.get("cycles", [])}
    numbers, rows = np.unique(fields["cycle_id"], return_inverse=True)
    scans = [cycles.get(number, {"sensorId": 0}) for number in numbers.tolist()]
    dropped = np.array([bool(scan.get("dropped")) for scan in scans])[rows]
    fields |= {
        _SENSOR: np.array([index_of.get(scan["sensorId"], scan["sensorId"]) for scan in scans], float)[rows],
        _STEP: fields.pop("cycle_step_index"),
        "error_code": np.where(dropped, 1.0, fields.get("error_code", 0.0)),
    }
    profiles = specimen.get("heaterProfiles", [])
    names = {profile["id"]: str(profile.get("uid") or profile["id"]) for profile in profiles}
    return (
        fields,
        {
            float(index_of.get(each["sensorId"], each["sensorId"])): names[each["heaterProfileId"]]
            for each in specimen.get("sensorConfigs", [])
        },
        {
            names[profile["id"]]: [[step["temperature"], step.get("duration", 1)] for step in profile.get("steps", [])]
            for profile in profiles
        },
    )


def _split(file: InputFile, data: bytes, key: str) -> tuple[dict[str, Any], bytes]:
    """The document without its rows, and those rows as CSV. As Python lists they would take ten times the memory."""
    opening = re.search(rb'"%b"\s*:\s*\[' % key.encode(), data)
    if opening is None:
        raise CirlError(f"{file.name}: has no {key}, so it is not Bosch data.")
    closing = data.find(b"}", opening.end())
    after = data.find(b'"', opening.end(), closing if closing > 0 else len(data))
    end = data.rfind(b"]", opening.end(), after if after > 0 else closing if closing > 0 else len(data))
    if closing < 0:  # the board lost power
        file.notes.damaged([f"{file.name} last line"])
    document = json.loads(file.decoded(data[: opening.end()] + (data[end:] if closing > 0 else b"]}}")))
    chunks = (data[at : min(at + _CHUNK, end)] for at in range(opening.end(), end, _CHUNK))
    block = b"".join(chunk.translate(None, b" \t\r\n[") for chunk in chunks).replace(b"],", b"\n").rstrip(b"],\n")
    if not block:
        raise CirlError(f"{file.name}: holds no rows.")
    return document, block.replace(b"true", b"1").replace(b"false", b"0").replace(b"null", b"").translate(_SPOIL)


def _fields(file: InputFile, block: bytes, columns: list[dict[str, str]]) -> Fields:
    keys = [column["key"] for column in columns]

    def skip(row: pa.csv.InvalidRow) -> str:
        file.notes.damaged([f"{file.name} row {row.number}"])
        return "skip"

    table = pa.csv.read_csv(
        pa.BufferReader(block + b"\n"),
        pa.csv.ReadOptions(column_names=keys, use_threads=False),
        pa.csv.ParseOptions(invalid_row_handler=skip),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.float64())),
    )
    return {name: table[name].to_numpy() for name in keys}
