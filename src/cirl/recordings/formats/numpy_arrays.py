"""NumPy's `.npy` and `.npz`. Nothing is ever unpickled."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np

from cirl.recordings.formats.input_file import InputFile, check_unpacked_size, read_bytes, unreadable_as
from cirl.recordings.formats.tables.named_arrays import table_of_arrays
from cirl.recordings.table import Table

# `X.npy` takes its labels from the `y.npy` beside it, and `train_data.npy` from `train_labels.npy`.
_VALUES, _LABELS = ("X", "x", "data", "features"), ("y", "Y", "labels", "label")


def read(file: InputFile) -> list[Table] | None:
    with unreadable_as(file.name, "NumPy arrays of numbers and text"):
        check_unpacked_size(file.name, file.data)
        loaded = np.load(BytesIO(file.data), allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            return [table_of_arrays(file, dict(loaded))]
        if _beside(file.source.file, _LABELS, _VALUES):
            return None
        arrays = {name: loaded[name] for name in loaded.dtype.names or ()} or {"ch1": loaded}
        if labels := _beside(file.source.file, _VALUES, _LABELS):
            arrays["y"] = np.load(BytesIO(read_bytes(str(labels), labels)), allow_pickle=False).squeeze()
        return [table_of_arrays(file, arrays)]


def _beside(path: Path, words: tuple[str, ...], others: tuple[str, ...]) -> Path | None:
    """The file whose name has one of the `others` where this one's has one of the `words`."""
    word = re.compile(rf"(?<![A-Za-z])({'|'.join(words)})(?![A-Za-z])")
    candidates = (path.with_name(word.sub(other, path.name, 1)) for other in others)
    return next((each for each in candidates if each != path and each.is_file()), None)
