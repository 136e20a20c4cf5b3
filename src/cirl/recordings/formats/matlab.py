"""MATLAB's `.mat` files, of every version."""

import math
import warnings
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatlabOpaque

from cirl.errors import CirlError, require
from cirl.recordings import limits
from cirl.recordings.formats import delimited
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.named_arrays import table_of_arrays
from cirl.recordings.formats.text.body import Body
from cirl.recordings.table import Table


def read(file: InputFile) -> list[Table] | list[Body]:
    if b"\0" not in file.data[:256]:  # `save -ascii`
        return delimited.read(file)
    with unreadable_as(file.name, "a MATLAB file"), warnings.catch_warnings(action="ignore"):
        variables = _version_7_3(file) if file.data.startswith(b"MATLAB 7.3") else _earlier_version(file)
        arrays = dict(_flattened(file, variables))
        # A cell array of matrices holds a recording in each cell.
        cells = {name: arrays.pop(name) for name in list(arrays) if name.endswith("}") and arrays[name].ndim == 2}
        return [table_of_arrays(file, arrays, cells)]


def _earlier_version(file: InputFile) -> dict[str, Any]:
    values = sum(math.prod(shape) for _, shape, _ in whosmat(BytesIO(file.data)))
    limits.check_size(f"{file.name}, unpacked", 8 * values)
    variables = loadmat(BytesIO(file.data), simplify_cells=True)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _version_7_3(file: InputFile) -> dict[str, Any]:
    """This version is HDF5, with each array's axes in reverse order."""
    h5py = require("h5py", "matlab")
    with h5py.File(BytesIO(file.data)) as root:

        def value(node: Any) -> Any:
            if isinstance(node, h5py.Group):
                return {name: value(node[name]) for name in node if not name.startswith("#")}
            limits.check_size(f"{file.name}, unpacked", node.nbytes)
            if node.attrs.get("MATLAB_class") == b"char":
                return "".join(map(chr, node[()].ravel()))
            return [value(root[cell]) for cell in node[()].ravel()] if node.dtype == object else node[()].T.squeeze()

        return value(root)


def _flattened(file: InputFile, variables: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Each array, with a structure's fields under their own names and a cell as `name{1}`."""
    for name, value in variables.items():
        if isinstance(value, MatlabOpaque):
            raise CirlError(f"{file.name}: holds a table or another object that only MATLAB opens. Use writetable.")
        if isinstance(value, dict):
            fields = {(f"{name}.{field}" if len(variables) > 1 else field): each for field, each in value.items()}
            yield from _flattened(file, fields)
        elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
            cells = value if isinstance(value, list) else value.ravel().tolist()
            if cells and all(isinstance(cell, dict) for cell in cells):  # an array of structures
                yield from _flattened(file, {field: [cell[field] for cell in cells] for field in cells[0]})
            elif all(np.ndim(cell) == 0 for cell in cells):
                yield name, np.array(cells)
            else:
                yield from _flattened(file, {f"{name}{{{at}}}": cell for at, cell in enumerate(cells, 1)})
        else:
            yield name, np.asarray(value)
