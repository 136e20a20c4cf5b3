"""NumPy's `.npz` archives."""

from io import BytesIO

import numpy as np

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.names import distinct, key
from cirl.recordings.formats.input_file import InputFile, check_unpacked_size, unreadable_as
from cirl.recordings.formats.tables.arrays import table_from
from cirl.recordings.table import Source, Table

_CHANNEL_NAMES = ("channels", "channelnames", "sensors", "columns", "names", "featurenames")


def read(file: InputFile) -> list[Table]:
    """Recordings from the array with the most axes; other arrays that fit it become columns and metadata."""
    source, data, settings, notes = file.source, file.data, file.settings, file.notes
    with unreadable_as(source.name, "a NumPy archive of numbers and text"):
        check_unpacked_size(source.name, data)
        with np.load(BytesIO(data), allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
        arrays = {name: array.astype(str) if array.dtype.kind == "S" else array for name, array in arrays.items()}
        listed: list[str] = next(
            (arrays.pop(name).ravel().tolist() for name in list(arrays) if key(name) in _CHANNEL_NAMES), []
        )
    numeric = [
        name for name, array in arrays.items() if array.dtype.kind in "iuf" and 0 < array.ndim < 4 and array.size
    ]
    if not numeric:
        raise CirlError(f"{source.name}: holds no array of numbers with one to three axes.")
    main = max(numeric, key=lambda name: (arrays[name].ndim, key(name) == "x", arrays[name].size))
    columns: dict[str, np.ndarray] = {}
    count, steps, stacked = 1, len(arrays[main]), arrays[main].ndim == 3
    if arrays[main].ndim > 1:
        values = arrays.pop(main)
        values = values if stacked else values[None] if settings.sensor_rows else values.T[None]
        if values.shape[1] != len(listed) == values.shape[2]:
            values = values.transpose(0, 2, 1)
        count, channels, steps = values.shape
        limits.check_width(source.name, channels)
        names = listed if len(listed) == channels else [f"ch{at + 1}" for at in range(channels)]
        columns = {name: values[:, at].ravel() for at, name in enumerate(distinct(map(str, names)))}
    sources = [Source(f"{source.name}#{at + 1}", source.file) for at in range(count)] if stacked else [source]
    for name, array in arrays.items():
        if array.dtype.kind in "iufbU" and (array.ndim == 0 or array.shape == (count,)):
            for one, value in zip(sources, np.broadcast_to(array, count).tolist(), strict=True):
                one.metadata[name] = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        elif array.dtype.kind in "iufbUM" and array.shape in ((steps,), (count, steps)):
            columns[name] = np.broadcast_to(array, (count, steps)).ravel()
        else:
            notes.add("unused-array", f"The array '{name}' does not fit '{main}' and was passed over", [source.name])
    with unreadable_as(source.name, "a NumPy archive of numbers and text"):
        return [table_from(columns, sources, [steps] * count, settings, notes)]
