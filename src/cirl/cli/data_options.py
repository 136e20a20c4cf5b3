"""The options of every command that reads recordings."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from cirl.cli.console import progress, show_reading
from cirl.errors import CirlError
from cirl.recordings.settings import Options

if TYPE_CHECKING:
    from cirl.recordings import Recordings

_TABLES = ("data", "model")


@Parameter(name="*", group="Data")
class DataOptions(Options):
    """Declare as `data: DataOptions | None = None`, and use `data or DataOptions()`."""

    settings: Path | None = None
    """A TOML file that holds these options in its [data] table. The command line overrides it."""

    def given(self) -> dict[str, Any]:
        """The settings file's `[data]` table under the options typed, as `cirl.read` takes them."""
        saved = settings_table(self.settings, "data")
        for sheet in ("manifest", "exposures"):  # named from where the settings file lies
            if self.settings and isinstance(saved.get(sheet), str) and (self.settings.parent / saved[sheet]).exists():
                saved[sheet] = str(self.settings.parent / saved[sheet])
        return saved | self.model_dump(exclude_unset=True, exclude_none=True, exclude={"settings"})

    def read(self, paths: Sequence[Path], *, remembered: dict[str, Any] | None = None, **more: Any) -> "Recordings":
        """Read under a progress bar and say how. With a model's `remembered` settings, read for prediction."""
        from cirl.recordings import read

        with progress("Reading") as update:
            settings = (remembered or {}) | self.given() | more
            recordings = read(paths, predicting=remembered is not None, progress=update, **settings)
        show_reading(recordings)
        return recordings


def settings_table(file: Path | None, name: str) -> dict[str, Any]:
    """One table of a settings file; empty where there is no such table, or no file."""
    if file is None:
        return {}
    try:
        tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise CirlError(f"{file}: is not TOML in UTF-8 ({error}). `cirl inspect --save` writes an example.") from error
    for key, table in tables.items():
        if key not in _TABLES or not isinstance(table, dict):
            raise CirlError(f"{file}: '{key}' stands outside the tables [data] and [model]. Move it under one of them.")
    return {key.replace("-", "_"): value for key, value in tables.get(name, {}).items()}
