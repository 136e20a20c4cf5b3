"""Recordings from a file's named arrays, as NumPy and MATLAB save them."""

import numpy as np

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.names import distinct, key
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.tables.arrays import sources_within, table_from
from cirl.recordings.table import Table

_CHANNEL_NAMES = ("channels", "channelnames", "sensors", "columns", "names", "featurenames")
_FEW_COLUMNS = 16

Arrays = dict[str, np.ndarray]


def table_of_arrays(file: InputFile, arrays: Arrays, series: Arrays | None = None) -> Table:
    """The sensors are in `series`, a matrix a recording, or else in the largest array. Others that fit add columns."""
    arrays = {name: array.astype(str) if array.dtype.kind == "S" else array for name, array in arrays.items()}
    naming = next((name for name in arrays if key(name) in _CHANNEL_NAMES and arrays[name].dtype.kind == "U"), None)
    names = [] if naming is None else arrays.pop(naming).ravel().tolist()
    matrices, metadata = (list(series.values()), [{} for _ in series]) if series else _sensor_arrays(file, arrays)
    columns: Arrays = {}
    if matrices:
        if _has_steps_first(file, matrices, len(names), stacked=not series and len(matrices) > 1 and not metadata[0]):
            matrices = [matrix.T for matrix in matrices]
        if len({len(matrix) for matrix in matrices}) > 1:
            raise CirlError(f"{file.name}: some of its recordings have more channels than others.")
        limits.check_width(file.name, count := len(matrices[0]))
        names = distinct(names if len(names) == count else (f"ch{at + 1}" for at in range(count)))
        columns = dict(zip(names, np.concatenate(matrices, axis=1), strict=True))
    sizes = [matrix.shape[1] for matrix in matrices] or [max(len(array) for array in arrays.values() if array.ndim)]
    shape = (len(sizes), sizes[0])
    for name, array in arrays.items():
        if array.dtype.kind in "iufbU" and (array.ndim == 0 or array.shape == shape[:1]):
            for each, value in zip(metadata, np.broadcast_to(array, len(sizes)).tolist(), strict=True):
                each[name] = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        elif array.dtype.kind in "iufbUM" and array.shape in (shape, shape[1:]) and len(set(sizes)) == 1:
            columns[name] = np.broadcast_to(array, shape).ravel()
        else:
            file.notes.add("unused-array", f"The array '{name}' fits no other, and was passed over", [file.name])
    return table_from(columns, sources_within(file, metadata), sizes, file.settings, file.notes)


def _sensor_arrays(file: InputFile, arrays: Arrays) -> tuple[list[np.ndarray], list[dict[str, str]]]:
    """Take a matrix for each recording out of `arrays`. There are none where each array is one column."""
    numeric = {
        name: each for name, each in arrays.items() if each.dtype.kind in "iuf" and 0 < each.ndim < 4 and each.size
    }
    if not numeric:
        raise CirlError(f"{file.name}: holds no array of numbers with one to three axes.")
    main = max(numeric, key=lambda name: (numeric[name].ndim, key(name) == "x", numeric[name].size))
    if numeric[main].ndim == 1:
        return [], [{}]
    # Arrays such as `tea` and `rum`, or `X_train` and `X_test`, are all recordings.
    alike = [
        name
        for name, each in numeric.items()
        if name == main
        or (each.shape[1:] == numeric[main].shape[1:] and kind_of(name) in (None, "sensor", "recording"))
    ]
    if numeric[main].ndim == 2:
        alike = [main] if key(main) == "x" else alike
        return [arrays.pop(name) for name in alike], [{"array": name} if len(alike) > 1 else {} for name in alike]
    stack = arrays.pop(main)
    labels = [len(each) for name, each in arrays.items() if kind_of(name) == "label" and each.ndim == 1]
    if labels and len(stack) != labels[0] == stack.shape[2]:  # MATLAB's habit: the recordings come last
        stack = stack.transpose(2, 0, 1)
    return list(stack), [{} for _ in stack]


def _has_steps_first(file: InputFile, matrices: list[np.ndarray], names: int, stacked: bool) -> bool:
    """Whether each matrix is `(steps, channels)`. A stack is usually the other way round."""
    if file.settings.sensor_rows is not None:
        return not file.settings.sensor_rows
    rows, columns = matrices[0].shape
    trained = sum(name[:2] == "ch" and name[2:].isdecimal() for name in file.settings.learned.get("header", ()))
    if rows != columns and (known := names or trained) in (rows, columns):
        return known == columns
    heights, widths = (len({matrix.shape[axis] for matrix in matrices}) for axis in (0, 1))
    if min(heights, widths) == 1 < max(heights, widths):
        return widths == 1
    channels, steps = (rows, columns) if stacked else (columns, rows)
    if channels > max(steps, _FEW_COLUMNS) and steps > 1:
        question = (
            f"each recording is {rows} by {columns}, and either may be its sensors. "
            f"Add --sensor-rows for {rows} sensors, or --no-sensor-rows for {columns}."
        )
        file.notes.doubt(file.name, question, f"there are {steps} sensors")
        return stacked
    return not stacked
