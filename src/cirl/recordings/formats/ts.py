"""The `.ts` files of the UEA and UCR archives, aeon and sktime: a line a recording, with `:` between its channels."""

import re

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.arrays import numbers_between_commas, series_table
from cirl.recordings.table import Table


def read(file: InputFile) -> list[Table]:
    top, *rest = re.split(r"(?im)^\s*@data\s*$", file.text, maxsplit=1)
    if not rest:
        raise CirlError(f"{file.name}: has no @data line, so it is not a .ts file of time series.")
    tags = {tag.lower() for tag in re.findall(r"(?im)^\s*@(\w+)\s+true\b", top)}
    if "targetlabel" in tags and not file.settings.regression:
        file.notes.doubt(file.name, "its labels are quantities. Add --regression.", "each value is a class")
    series, metadata = [], []
    with unreadable_as(file.name, "a .ts file of time series"):
        for line in re.findall(r"(?m)^\s*([^\s#%].*)", rest[0]):
            if "timestamps" in tags:  # `(time,value)`, where the time may hold colons
                line = re.sub(r"\([^()]*,([^(),]*)\)", r"\1", line)
            channels = line.split(":")
            metadata.append({"label": channels.pop().strip()} if tags & {"classlabel", "targetlabel"} else {})
            series.append(np.array([numbers_between_commas(channel) for channel in channels], ndmin=2))
        if "timestamps" in tags:
            file.notes.add("no-clock", "The values were taken to be evenly spaced in time", [file.name], "file")
        return [series_table(file, series, metadata)]
