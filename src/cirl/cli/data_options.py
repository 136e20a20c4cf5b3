"""The options of every command that reads recordings."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w
from cyclopts import Parameter

from cirl.cli.console import progress, show_reading
from cirl.errors import CirlError
from cirl.output import SETTINGS, check_writable, write_file
from cirl.recordings.settings import Options

if TYPE_CHECKING:
    from cirl.recordings import Recordings

_TABLES = ("data", "model")
_AS_TYPED = ("baseline", "length", "window")  # 30s stays right when the step is edited
_SHEETS = ("manifest", "exposures")  # a settings file names these from where it lies


@Parameter(name="*", group="Data")
class DataOptions(Options):
    """Declare as `data: DataOptions | None = None`, and use `data or DataOptions()`."""

    settings: Path | None = None
    """A TOML file that holds these options in its [data] table. The command line overrides it."""

    def given(self) -> dict[str, Any]:
        """The settings file's `[data]` table under the options typed, as `cirl.read` takes them."""
        saved = settings_table(self.settings, "data")
        for sheet in _SHEETS:
            if self.settings and isinstance(saved.get(sheet), str) and (self.settings.parent / saved[sheet]).exists():
                saved[sheet] = str(self.settings.parent / saved[sheet])
        return saved | self.model_dump(exclude_unset=True, exclude_none=True, exclude={"settings"})

    def inputs(self) -> list[Path]:
        """The files that these options name, which no output may replace."""
        return [Path(str(file)) for file in (self.settings, *map(self.given().get, _SHEETS)) if file]

    def read(self, paths: Sequence[Path], *, remembered: dict[str, Any] | None = None, **more: Any) -> "Recordings":
        """Read under a progress bar and say how. With a model's `remembered` settings, read for prediction."""
        from cirl.recordings import read

        with progress("Reading") as update:
            settings = (remembered or {}) | self.given() | {"manifest_given": bool(self.manifest)} | more
            recordings = read(paths, predicting=remembered is not None, progress=update, **settings)
        show_reading(recordings)
        return recordings

    def save(self, file: Path, recordings: "Recordings") -> None:
        """Write the settings that read these recordings, each under its explanation. A `[model]` table is kept."""
        kept_whole = file == self.settings or not (file.exists() and settings_table(file, "data"))
        check_writable(file, replaces=None if kept_whole else SETTINGS)
        model = settings_table(file if file.exists() else self.settings, "model")
        write_file(file, self.as_toml(file.parent, recordings, model))

    def as_toml(self, folder: Path, recordings: "Recordings", model: dict[str, Any]) -> str:
        """The text of a settings file in `folder`, from which it names other files."""
        given, reading = self.given(), recordings.reading
        values = reading["learned"] | reading | {name: given[name] for name in _AS_TYPED if name in given}
        lines = ["[data]", *["regression = true"] * reading["regression"]]
        for name, field in Options.model_fields.items():
            value = _path_from(folder, values[name]) if name in _SHEETS and name in values else values.get(name)
            line = f"# {name} =" if value is None else tomli_w.dumps({name: value}).rstrip()
            lines += ["", f"# {field.description}", line]
        return "\n".join([*lines, "", tomli_w.dumps({"model": model}) if model else ""])


def _path_from(folder: Path, file: str) -> str:
    try:
        return os.path.relpath(file, folder)
    except ValueError:  # on another Windows drive
        return str(Path(file).resolve())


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
