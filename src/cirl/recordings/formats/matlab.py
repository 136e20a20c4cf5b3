"""MATLAB's `.mat` files, of every version."""

import math
import struct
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

_MATRIX, _COMPRESSED, _COMPLEX = 14, 15, 0x800
_ELEMENTS_BY_CLASS = dict.fromkeys(range(4, 16), 4) | {5: 6}  # text, sparse and numeric arrays
_ELEMENT_TYPES = {*range(1, 19)} - {8, 10, 11}


def read(file: InputFile) -> list[Table] | list[Body]:
    if b"\0" not in file.data[:256]:  # `save -ascii`
        return delimited.read(file)
    with unreadable_as(file.name, "a MATLAB file"), warnings.catch_warnings(action="ignore"):
        variables = _version_7_3(file) if file.data.startswith(b"MATLAB 7.3") else _earlier_version(file)
        arrays = dict(_flattened(file, variables))
        # A cell array of matrices holds a recording in each cell.
        cells = {name: arrays.pop(name) for name in list(arrays) if name.endswith("}") and arrays[name].ndim == 2}
        return [table_of_arrays(file, arrays, cells)]


def _checked_types(data: memoryview, order: str) -> list[int]:
    """The types of these elements. SciPy's reader crashes the whole program where an array's own are wrong."""
    types = []
    while len(data) >= 8:
        kind, size = struct.unpack_from(f"{order}II", data)
        kind, size = (kind & 0xFFFF, 0) if kind >> 16 else (kind, size)  # a small element lies within its tag
        sound = kind in _ELEMENT_TYPES and 8 + size <= len(data)
        if sound and kind == _MATRIX and size >= 16:
            inner, (flags,) = _checked_types(data[8 : 8 + size], order), struct.unpack_from(f"{order}I", data, 16)
            if needed := _ELEMENTS_BY_CLASS.get(flags & 0xFF):
                sound = len(inner) >= needed + bool(flags & _COMPLEX) and not {_MATRIX, _COMPRESSED} & set(inner)
        if not sound:
            raise ValueError("it is damaged")
        types.append(kind)
        data = data[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]
    return types


def _earlier_version(file: InputFile) -> dict[str, Any]:
    if file.data.startswith(b"MATLAB"):
        _checked_types(memoryview(file.data)[128:], "<" if file.data[126:128] == b"IM" else ">")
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
