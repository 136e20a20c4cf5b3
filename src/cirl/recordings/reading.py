"""Files to `Recordings`."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings.recordings import Recordings
from cirl.recordings.settings import Settings

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read(
    paths: Paths, *, predicting: bool = False, progress: Callable[[int, int], None] | None = None, **given: Any
) -> Recordings:
    """Read comma-separated files, one recording a file."""
    settings = Settings.of(given)
    roots = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = [f for root in roots for f in (sorted(root.rglob("*.csv")) if root.is_dir() else [root])]
    if not files:
        raise CirlError("No recordings were found.")
    tables = [pd.read_csv(file) for file in files]
    pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+?)", re.escape(settings.path or "{label}/*")).replace(
        r"\*", "[^/]*"
    )
    facts = pd.DataFrame([m.groupdict() if (m := re.search(f"/{pattern}$", str(f.resolve()))) else {} for f in files])
    other = re.compile("time|temp|hum|pres|alt|label", re.I)
    numeric = tables[0].select_dtypes("number")
    channels = settings.channels or [c for c in numeric if not other.match(c) and c not in (settings.ignore or ())]
    traces = [c for start in ("hum", "temp") for c in numeric if c.lower().startswith(start)]
    names = [str(file) for file in files]
    about = pd.DataFrame({"recording": names, "source": names, "twin": np.arange(len(files))})
    for part, column in (("label", settings.label or "label"), ("group", settings.group)):
        if column in facts:
            about[part] = facts[column]
    length = int(settings.length) if settings.length else None
    return Recordings(
        X=[t.reindex(columns=channels).to_numpy(float)[:length].T for t in tables],
        channels=tuple(channels),
        about=about,
        confounders=pd.DataFrame({c: [t[c].to_numpy(float)[:length] for t in tables] for c in traces}, about.index),
        baseline=int((settings.baseline or "0").rstrip("s")) or None,
        reading=settings.model_dump(exclude_defaults=True) | {"channels": channels},
    )
