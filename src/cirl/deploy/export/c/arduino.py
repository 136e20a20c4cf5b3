"""A model as an Arduino library, and the sketch that logs a board's sensors."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cirl.deploy.export.c.files import stamped
from cirl.deploy.export.c.source import TEMPLATES, CSource
from cirl.deploy.export.traced import Export, PathLike, TracedModel
from cirl.model import CIRLEstimator
from cirl.recordings.cells.vocabulary import kind_of

_EXAMPLE_PINS = {"MQ2": "A0", "MQ3": "A1", "MQ7": "A2", "MQ135": "A3"}
_STEP_MS = 500


class BoardRoom(NamedTuple):
    """The KB that a sketch may use, less a generous allowance for the board's Arduino core."""

    flash: int
    ram: int


BOARDS = {
    "Uno R4": BoardRoom(256 - 64, 32 - 12),
    "Nano 33 IoT": BoardRoom(256 - 40, 32 - 8),
    "Nano 33 BLE": BoardRoom(960 - 128, 256 - 64),
    "STM32F411 Black Pill": BoardRoom(512 - 40, 128 - 8),
    "Raspberry Pi Pico": BoardRoom(2048 - 128, 264 - 64),
    "ESP32": BoardRoom(1280 - 320, 120 - 24),  # the default partition, and the part of RAM that static arrays can use
    "ESP32-C3": BoardRoom(1280 - 320, 320 - 32),
}


def export_arduino(model: CIRLEstimator, folder: PathLike) -> Export:
    """Write a model as a library for the Arduino IDE or PlatformIO, with sketches that log and that answer.

    It holds the files of `export_c`, checked in the same way.

    Parameters
    ----------
    model : CIRLClassifier or CIRLRegressor
        A fitted model.
    folder : str or path
        The library, such as `Arduino/libraries/Nose`. A file that you have edited is never replaced.

    Returns
    -------
    Export
        The files, how closely they agree with the model, and which common boards they fit.

    Examples
    --------
    >>> import cirl, numpy, tempfile
    >>> y = numpy.arange(40) % 2
    >>> X = numpy.random.default_rng(0).normal(100 + y[:, None, None], 1, (40, 3, 8))
    >>> model = cirl.CIRLClassifier(random_state=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cirl.export_arduino(model, folder).boards["ESP32-C3"]
    True
    """
    return prepare_arduino(CSource(TracedModel(model)), Path(folder)).write()


def prepare_arduino(source: CSource, folder: Path) -> Export:
    description = source.description
    sketch: dict[str, Any] = {
        "library": re.sub(r"[^A-Za-z0-9_.-]", "_", folder.resolve().name).lstrip("_.-") or "Nose",
        "pins": _pins(source.model),
        "step_ms": max(1, round(1000 * description["step_seconds"])) if description["step_seconds"] else _STEP_MS,
        "confounders": [
            kind_of(name) if kind_of(name) in ("humidity", "temperature") else "NAN"
            for name in description.get("confounders", ())
        ],
    }
    texts = {f"src/{name}": text for name, text in source.texts.items()}
    texts["library.properties"] = source.render("arduino/library.properties", **sketch)
    for name in ("Nose", "Logger"):
        texts[f"examples/{name}/{name}.ino"] = source.render(f"arduino/{name}.ino", **sketch)
    flash = source.flash_on_any_board
    boards = {name: flash <= 1024 * room.flash and source.ram <= 1024 * room.ram for name, room in BOARDS.items()}
    return replace(source.export(stamped(folder, texts)), boards=boards)


def write_logger(folder: Path) -> Path:
    """The logger alone, for a board that has no model yet. The IDE wants a sketch named as its folder is."""
    name = f"{folder.resolve().name}.ino"
    text = TEMPLATES.get_template("arduino/Logger.ino").render(pins=_EXAMPLE_PINS, step_ms=_STEP_MS)
    Export(stamped(folder, {name: text}), None).write()
    return folder / name


def _pins(model: CIRLEstimator) -> dict[str, str]:
    """A0, A1 and so on in the order of the training files, where a sensor that the model dropped keeps its pin."""
    learned = model.reading_.get("learned", {})
    sensors = [name for name in learned.get("header", ()) if name in (*model.channels_, *learned.get("dropped", ()))]
    sensors += [name for name in model.channels_ if name not in sensors]
    return {name: name if re.fullmatch("A[0-9]+", name) else f"A{place}" for place, name in enumerate(sensors)}
