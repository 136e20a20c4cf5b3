"""An answer as a stream gives it."""

from typing import Any

import pandas as pd


def plain_answer(row: dict[str, Any]) -> dict[str, Any]:
    """The same keys for a recording whatever it was answered beside, and none of them NaN."""
    notes = {name: text for name in ("reason", "faulty_channels") if (text := row.pop(name, ""))}
    row = {name: None if pd.isna(value) else value for name, value in row.items()}
    row |= {name: "unknown" for name, value in row.items() if name.startswith("prediction") and value is None}
    return row | notes
