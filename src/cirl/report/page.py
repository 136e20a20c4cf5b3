"""The frame of every report: one HTML file with its style and pictures inside."""

import json
import math
import os
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cirl.output import write_files


def render(template: str, **values: Any) -> str:
    """Fill a template from `templates/`. Pages extend `frame.html`; `parts.html` has macros. All text is escaped."""
    return _environment().get_template(template).render(**values)


def write_page(folder: str | os.PathLike[str], files: dict[str, str], results: dict[str, Any]) -> Path:
    """Write report.html, its tables and results.json together, so that a failure cannot mix two runs' files."""
    files = files | {"results.json": json.dumps(results, indent=2, allow_nan=False) + "\n"}
    # A file's name, quoted in the report, may not be Unicode.
    write_files({Path(folder, name): content.encode(errors="replace") for name, content in files.items()})
    return Path(folder, "report.html")


def number(value: float | None, places: int = 2) -> str:
    """A score or a quantity for a table; a dash where it is undefined."""
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:z.{places}f}" if abs(value) < 1000 else f"{value:.3g}"


def quantity(value: float | None) -> str:
    """Three significant figures, for values in the user's own units."""
    return "–" if value is None else f"{float(f'{value:.3g}'):g}"


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else number(value, 3)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("cirl.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "quantity": quantity, "p_value": p_value}
    return environment
