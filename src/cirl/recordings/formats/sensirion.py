"""The `.edf` files of Sensirion's ControlCenter, in which each sensor may write rows of its own."""

import pandas as pd

from cirl.errors import CirlError
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.readings import table_of_readings
from cirl.recordings.formats.text.body import text_frame
from cirl.recordings.table import Table

# A column is called `signal_product_serial`, where a lone letter says too little about the signal.
_SIGNALS = {"T": "Temperature", "P": "Pressure", "F": "Flow"}


def read(file: InputFile) -> list[Table]:
    if "epoch_utc" not in file.text[:100_000].lower():
        raise CirlError(f"{file.name}: has no Epoch_UTC, so it is not Sensirion's. Save other .edf files as CSV.")
    with unreadable_as(file.name, "Sensirion's EDF"):
        rows = text_frame(file.source, file.text, ["Epoch_UTC", "Local_Date_Time"], file.notes)
        rows = rows.drop(columns="Local_Date_Time", errors="ignore").rename(columns=_spelt_out)
        rows["seconds"] = pd.to_numeric(rows.pop("Epoch_UTC").str.replace(",", "."), errors="coerce")
        readings = rows.melt("seconds", var_name="name").query("value != ''")
        return [table_of_readings(file, file.source, readings)]


def _spelt_out(name: str) -> str:
    signal, mark, sensor = name.partition("_")
    return _SIGNALS.get(signal, signal) + mark + sensor
