"""`cirl inspect`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.table import Table

from cirl.cli.console import printable, progress, say
from cirl.cli.data_options import DataOptions
from cirl.errors import CirlError
from cirl.output import PICTURE, check_writable, write_file

if TYPE_CHECKING:
    from cirl.recordings import Recordings

_MOST_GROUPS, _MOST_CLASSES = 8, 100


def inspect(
    paths: Annotated[list[Path], Parameter(name="DATA")],
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    plot: Path | None = None,
    save: Path | None = None,
    regression: Annotated[bool, Parameter(negative=())] = False,
    data: DataOptions | None = None,
) -> None:
    """Show how the files are read, and what is wrong with them.

    Where another command would stop at an ambiguity, this one lists its guess among the problems.

    Parameters
    ----------
    paths
        Files or folders of recordings.
    as_json
        Print JSON.
    plot
        Draw the traces into this .png, .svg or .pdf file.
    save
        Write the settings into this .toml file, to edit and to give to --settings.
    regression
        The label is a quantity.
    """
    for option, file, endings in (("plot", plot, (".png", ".svg", ".pdf")), ("save", save, (".toml",))):
        if file and file.suffix.lower() not in endings:
            raise CirlError(f"{file}: --{option} needs a name that ends in {' or '.join(endings)}.")

    from cirl.recordings import read, summary

    data = data or DataOptions()
    if plot:
        check_writable(plot, replaces=PICTURE)
    with progress("Reading") as update:
        recordings = read(
            paths, guess=True, progress=update, **data.given() | ({"regression": True} if regression else {})
        )
    if as_json:
        print(json.dumps(summary.as_json(recordings), indent=2))
    else:
        _show(recordings, summary.describe(recordings)[0], summary.is_ambiguous(recordings))
    if plot:
        from cirl.recordings.drawing import draw

        write_file(plot, draw(recordings, plot.suffix[1:].lower()))
        say(f"Drew the traces in {plot}.")
    if save:
        data.save(save, recordings)
        say(f"Saved the settings. Check them, then give any command --settings {save}")


def _show(recordings: "Recordings", headline: str, ambiguous: bool) -> None:
    out = Console(markup=False, highlight=False, emoji=False)
    out.print(f"{headline} The files hold {recordings.rows:,} rows.\n", soft_wrap=True)
    columns: dict[str, list[str]] = {}
    for name, role in recordings.roles.items():
        columns.setdefault(role, []).append(name)
    columns.get("confounder", []).sort(key=list(recordings.confounders).index)
    in_order = sorted(columns, key=lambda role: role.startswith("unused"))
    out.print(_table(["taken for", "columns"], [[role, ", ".join(columns[role])] for role in in_order]))
    out.print()
    out.print(_counts(recordings))
    out.print("\nProblems" if recordings.problems else "\nNo problems were found.", style="bold")
    for problem in recordings.problems:
        out.print(printable(f"- {problem.code}: {problem}"), soft_wrap=True)
    if ambiguous:
        text = (
            "This reading is ambiguous. Other commands stop until you add the options above, or --save these guesses."
        )
        out.print(f"\n{text}", style="bold", soft_wrap=True)


def _counts(recordings: "Recordings") -> Table:
    """The recordings by class and group."""
    about = recordings.about
    if about["label"].dtype.kind == "f":
        about = about.assign(label=f"{about['label'].min():g} to {about['label'].max():g}")
    counts = about.groupby("label").size().to_frame("recordings")
    if "group" in about and about["group"].nunique() > _MOST_GROUPS:
        counts["groups"] = about.groupby("label")["group"].nunique()
    elif "group" in about:
        by_group = about.groupby(["label", "group"]).size().unstack(fill_value=0)
        counts = counts.join(
            by_group.rename(columns=lambda name: f"in {Path(name).name if name in set(about['source']) else name}")
        )
    rows = [list(row) for row in counts.head(_MOST_CLASSES).itertuples()]
    more = [[f"and {len(counts) - _MOST_CLASSES} more"]] if len(counts) > _MOST_CLASSES else []
    return _table(["label", *counts.columns], rows + more)


def _table(header: list[str], rows: list[list]) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(printable(name), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    return table
