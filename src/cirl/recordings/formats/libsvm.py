"""libsvm's `label index:value ...`, and the `label;dose` of the UCI drift set. Each row is a recording."""

import re
from dataclasses import replace
from io import BytesIO

import numpy as np
from sklearn.datasets import load_svmlight_file

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.arrays import a_recording_a_row, table_from
from cirl.recordings.table import Table

_ROW = re.compile(r"\s*([^\s;,:]+)(?:[;,\s]+([-+.\de]+))?((?:\s++\d++:[-+.\deE]++)*+)[\s,;]*")


def read(file: InputFile) -> list[Table]:
    lines = [line.partition("#")[0].replace('"', "") for line in file.text.split("\n")]
    rows = {number: _ROW.fullmatch(line) for number, line in enumerate(lines, 1) if ":" in line}
    file.notes.damaged(f"{file.name} line {number}" for number, row in rows.items() if not row)
    if not any(rows.values()):
        raise CirlError(f"{file.name}: has no line like `label 1:value 2:value`, as a libsvm file must.")
    with unreadable_as(file.name, "libsvm data"):
        labels, doses, features = zip(*(row.groups("") for row in rows.values() if row), strict=True)
        sparse, _ = load_svmlight_file(BytesIO("".join(f"0{row}\n" for row in features).encode()), zero_based=True)
    limits.check_width(file.name, sparse.shape[1] - 1)
    limits.check_size(f"{file.name}, unpacked", 8 * sparse.shape[0] * sparse.shape[1])
    # A feature that is not listed is 0, even where no row of this file lists it.
    trained = [name for name in file.settings.learned.get("header", ()) if name.startswith("feature ")]
    channels = dict.fromkeys(trained, np.zeros(len(labels)))
    channels |= {f"feature {at}": values for at, values in enumerate(sparse.toarray().T) if at or values.any()}
    columns = {"label": labels} | ({"dose": doses} if any(doses) else {}) | channels
    table = table_from(columns, [file.source], [len(labels)], file.settings, file.notes)
    return [replace(a_recording_a_row(table), implied={"channels": ["feature *"], "time": "none"})]
