"""`cirl inspect`."""

from pathlib import Path

from cirl.cli.data_options import DataOptions


def inspect(paths: list[Path], /, *, data: DataOptions | None = None) -> None:
    """Show how the files are read, and what is wrong with them."""
    (data or DataOptions()).read(paths)
