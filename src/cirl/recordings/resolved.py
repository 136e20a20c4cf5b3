"""What reading decided, in the form that a model stores and `inspect` shows."""

from typing import Any

import pandas as pd

from cirl.recordings.annotation.metadata import Annotator
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.roles import Roles
from cirl.recordings.settings import listed
from cirl.recordings.time.clock import Clock


def resolved_settings(
    annotator: Annotator,
    roles: Roles,
    channels: list[str],
    about: pd.DataFrame,
    spans: dict[str, int | None],
    learned: dict[str, Any],
) -> dict[str, Any]:
    """Settings that leave nothing to be guessed about new files."""
    logs, clock, series, settings = annotator.logs, annotator.clock, annotator.series, annotator.settings
    width = len(logs.main.columns)
    learned = learned | clock.learned | settings.model_dump(include={"manifest", "exposures", "keep", "drop"}) | {
        "header": logs.names[:width],
        "more_columns": logs.names[width:],
        "replaced": logs.replaced,
        "units": logs.units,
        "headed": logs.main.headed,
        "delimiter": logs.main.separator,
        "dropped": [name for name in roles.channels if name not in channels],
        "labels": sorted(set(about["label"].dropna())) if "label" in about and not roles.regression else None,
        "described": " ".join(source.fingerprint for source in logs.sources if source.fingerprint) or None,
        "recovery": annotator.pieces.recovery,
        "nearest": series.nearest,
    }  # fmt: skip
    ungrouped = "none" if settings.group == ["none"] else None
    resolved = {
        "channels": channels,
        "confounder": ["none"] * (not roles.confounders or "none" in listed(settings.confounder)) + roles.confounders,
        "path": settings.path or roles.path,
        "label": roles.labels if len(roles.labels) > 1 else roles.label,
        "group": roles.groups if len(roles.groups) > 1 else next(iter(roles.groups), ungrouped),
        "recording": roles.recording or settings.recording,
        "rows_each": roles.rows_each or settings.rows_each,
        "phase": roles.phase or "none",
        "time": clock.name or "none",
        "step": f"{series.step!r}s" if series.step else settings.step,
        "regression": roles.regression,
        "exposures": None,  # a sheet of times fits no other log
        "learned": settings.learned or _without_nulls(learned),
    } | {name: None if steps is None else str(steps) for name, steps in spans.items()}
    return _without_nulls(settings.model_dump() | resolved)


def _without_nulls(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def roles_by_column(logs: Logs, clock: Clock, roles: Roles, channels: list[str]) -> dict[str, str]:
    found = {name: f"unused: {reason}" for name, reason in roles.unused.items()}
    found |= dict.fromkeys(roles.channels, "unused: often missing") | dict.fromkeys(channels, "sensor")
    parts = [(clock.name, "time"), (clock.date_column, "date"), (roles.recording, "recording"), (roles.phase, "phase")]
    for part, names in (("label", roles.labels), ("group", roles.groups), ("confounder", roles.confounders)):
        parts += [(name, part) for name in names]
    for name, part in parts:
        if name:
            found[name] = f"{found[name]}, {part}" if name in found else part
    spare = {name: "unused: detail" for name in logs.metadata if name not in ("folder", "file")}
    return {name: (spare | found)[name] for name in logs.names} | spare | found
