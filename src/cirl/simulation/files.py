"""Simulated recordings as the CSV files that a logger would write."""

import io
import os
import re
from pathlib import Path

import numpy as np
import tomli_w

from cirl.errors import CirlError
from cirl.output import OutputKind, check_writable, write_files
from cirl.recordings.recordings import Recordings

SETTINGS = "settings.toml"


def write_recordings(recordings: Recordings, folder: str | os.PathLike[str]) -> None:
    """Write `{label}/{group}.{take}.csv` for each simulated recording, and the settings that read them back."""
    folder = Path(folder)
    paths = [folder / name for name in recordings.about["recording"]]
    if others := sorted(set(folder.rglob("*.csv")) - set(paths)):
        raise CirlError(f"{folder}: holds other recordings, such as {others[0].name}. Choose an empty folder.")

    groups = recordings.about["group"]
    column = groups[0].split("-")[0]
    settings, file = tomli_w.dumps({"data": {"baseline": recordings.baseline, "group": column}}), folder / SETTINGS
    if file.is_file() and file.read_bytes() != settings.encode():
        raise CirlError(f"{file}: holds other settings, which would be lost. Choose an empty folder.")

    files = {file: settings}
    header = ",".join(["time", column, *recordings.confounders, *recordings.channels])
    simulated = OutputKind("a simulated recording", re.escape(header.encode()))
    for row, path in enumerate(paths):
        check_writable(path, replaces=simulated)
        values = np.vstack([*recordings.confounders.iloc[row], recordings.X[row]])
        table = np.column_stack([np.arange(values.shape[1]), values.T])
        text = io.StringIO()
        np.savetxt(text, table, fmt=f"%d,{groups[row]}" + ",%.2f" * len(values), header=header, comments="")
        files[path] = text.getvalue()
    write_files(files)  # together, or a second run that was stopped would leave a mixture of two seeds
