"""What was read, in a few lines or as JSON."""

from typing import Any

from cirl.recordings.recordings import Recordings, columns_for, counted, some


def describe(recordings: Recordings) -> list[str]:
    """The size of the data and what was taken for what."""
    lengths = sorted({x.shape[1] for x in recordings.X})
    steps = f"{lengths[0]:,} to {lengths[-1]:,} steps" if len(lengths) > 1 else counted(sum(lengths), "step")
    spacing = f", {recordings.step_seconds:g} s apart" if recordings.step_seconds else ""
    ambient = f"; the first {recordings.baseline} are ambient" if recordings.baseline else ""
    spare = unlabelled(recordings)
    lines = [f"Read {counted(len(recordings) + spare, 'recording')} of {steps}{spacing}{ambient}."]
    lines[0] += f" Of these, {spare:,} had no label." if spare else ""
    lines.append(f"  sensors ({len(recordings.channels)}): {some(recordings.channels)}")
    lines.append(f"  confounders: {some(recordings.confounders.columns) or 'none'}")
    for part, names in (("label", recordings.label_names), ("group", list(recordings.group_columns))):
        for name, column in zip(names, columns_for(part, names), strict=True):
            values = recordings.about[column]
            found = f"{values.min():g} to {values.max():g}" if values.dtype.kind == "f" else some(values.unique(), 5)
            if recordings.reading.get(part, "none") != "none":
                lines.append(f"  {part}, from {name!r}: {found}")
            elif part == "group":
                lines.append(f"  group: each recording's log ({values.nunique():,})")
    lines += [f"  {role}: {name}" for name, role in recordings.roles.items() if role in ("time", "phase", "recording")]
    if unused := [name for name, role in recordings.roles.items() if role.startswith("unused")]:
        lines.append(f"  not used: {some(unused)}")
    return lines


def unlabelled(recordings: Recordings) -> int:
    """How many recordings were read, and left out for want of a label."""
    return len({name for problem in recordings.problems if problem.code == "no-label" for name in problem.where})


def is_ambiguous(recordings: Recordings) -> bool:
    return any(problem.code == "ambiguous" for problem in recordings.problems)


def as_json(recordings: Recordings) -> dict[str, Any]:
    """What `cirl inspect --json` prints."""
    about, lengths = recordings.about, [x.shape[1] for x in recordings.X]
    dropped = recordings.reading.get("learned", {}).get("dropped", [])
    sensors = {*recordings.channels, *dropped}
    classes = "label" in about and about["label"].dtype.kind != "f"
    return {
        "verdict": "ambiguous" if is_ambiguous(recordings) else "clear",
        "recordings": len(recordings) + unlabelled(recordings),
        "unlabelled": unlabelled(recordings),
        "rows": recordings.rows,
        "channels": [name for name in recordings.roles if name in sensors] if dropped else list(recordings.channels),
        "dropped_channels": dropped,
        "confounders": list(recordings.confounders.columns),
        "columns": recordings.roles,
        "labels": about["label"].value_counts().sort_index().to_dict() if classes else {},
        "groups": about["group"].value_counts().sort_index().to_dict() if "group" in about else {},
        "steps": {"fewest": min(lengths), "most": max(lengths)},
        "step_seconds": recordings.step_seconds,
        "baseline": recordings.baseline,
        "problems": [{"code": p.code, "message": p.message, "where": list(p.where)} for p in recordings.problems],
    }
