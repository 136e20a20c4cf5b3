"""What was read, in a few lines."""

from cirl.recordings.recordings import Recordings, some


def describe(recordings: Recordings) -> list[str]:
    """The size of the data and what was taken for what."""
    lengths = sorted({x.shape[1] for x in recordings.X})
    steps = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else str(sum(lengths))
    pace = f", {recordings.step_seconds:g} s apart" if recordings.step_seconds else ""
    ambient = f"; the first {recordings.baseline} are ambient" if recordings.baseline else ""
    lines = [f"Read {len(recordings):,} recording{'s' * (len(recordings) != 1)} of {steps} steps{pace}{ambient}."]
    lines.append(f"  sensors ({len(recordings.channels)}): {some(recordings.channels)}")
    if recordings.confounder is not None:
        lines.append(f"  confounders: {some(recordings.confounders.columns)}")
    for part in ("label", "group"):
        if part in recordings.about:
            origin = recordings.reading.get(part) or {"label": "folder", "group": "file"}[part]
            lines.append(f"  {part}: {origin} ({recordings.about[part].nunique():,} different)")
    if recordings.reading.get("time", "none") != "none":
        lines.append(f"  time: {recordings.reading['time']}")
    if unused := [name for name, role in recordings.roles.items() if role.startswith("unused")]:
        lines.append(f"  not used: {some(unused)}")
    return lines
