"""`cirl export`."""

from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from cirl.cli.console import printable, progress, say
from cirl.errors import CirlError
from cirl.output import ONNX, check_writable

if TYPE_CHECKING:
    from cirl.deploy.export.traced import Export


def export(
    model: Path | None = None,
    /,
    *,
    onnx: Path | None = None,
    c: Path | None = None,
    arduino: Path | None = None,
    logger: Path | None = None,
    profile: str | None = None,
    coverage: float | None = None,
) -> None:
    """Write a model as ONNX, C or an Arduino library: the whole pipeline, from raw values to an answer and a status.

    Each export must answer as the model does before anything is written.

    Parameters
    ----------
    model
        A file that `cirl train` wrote.
    onnx
        The ONNX file to write.
    c
        The folder for C99 source, a header, an example and a self-test.
    arduino
        The folder for a library that the Arduino IDE and PlatformIO take, with example sketches.
    logger
        The folder for a sketch that prints rows for `cirl record`. It needs no model.
    profile
        Which heater profile's model to write, where the file holds several.
    coverage
        For a quantity, the share of true values that the intervals should hold. By default as in training.
    """
    places = [place for place in (onnx, c, arduino, logger) if place]
    if not places:
        raise CirlError("Say what to write: --onnx FILE, --c DIR or --arduino DIR; or, with no model, --logger DIR.")
    if len({place.resolve() for place in places}) < len(places):
        raise CirlError(f"{places[-1]}: cannot be both of two exports. Choose a name for each.")
    if not model and places != [logger]:
        raise CirlError("Name the model to export, as in: cirl export nose.cirl --arduino Nose")
    from cirl.deploy.export.c.arduino import write_logger

    exports = _prepared(model, profile, coverage, onnx, c, arduino) if model else {}
    if logger:
        print(printable(f"Wrote {write_logger(logger)}. Put your sensors in its table, and upload it."))
    for place, each in exports.items():
        _report(place, each.write())


def _prepared(
    model: Path, profile: str | None, coverage: float | None, onnx: Path | None, c: Path | None, arduino: Path | None
) -> dict[Path, "Export"]:
    from cirl.deploy.export.c.arduino import prepare_arduino
    from cirl.deploy.export.c.files import prepare_c
    from cirl.deploy.export.c.source import CSource
    from cirl.deploy.export.onnx.file import prepare_onnx
    from cirl.deploy.export.traced import TracedModel
    from cirl.model import load
    from cirl.model.profiles import ProfileModels

    if onnx:
        check_writable(onnx, [model], replaces=ONNX)
    fitted = load(model).with_coverage(coverage)
    traced = TracedModel(fitted.of(profile) if isinstance(fitted, ProfileModels) else fitted)
    with progress("Exporting"):
        exports = {onnx: prepare_onnx(traced, onnx)} if onnx else {}
        if folders := {place: prepare for place, prepare in ((c, prepare_c), (arduino, prepare_arduino)) if place}:
            source = CSource(traced)
            exports |= {place: prepare(source, place) for place, prepare in folders.items()}
    return exports


def _report(place: Path, done: "Export") -> None:
    print(printable(f"Wrote {place}."))
    if found := done.agreement:
        print(
            f"  It is within {found.difference:.0e} of the model on {found.recordings} made-up recordings "
            f"({', '.join(found.statuses)})."
        )
    else:
        say(
            "Warning: there is no C compiler here, so the C is not checked. Run cirl_self_test() on the board.",
            "yellow",
        )
    if done.flash and done.ram:
        print(
            f"  A Cortex-M4 needs at most {ceil(done.flash / 1024)} KB of flash and {ceil(done.ram / 1024)} KB of RAM, "
            "with the recording and the stack."
        )
    if done.boards:
        fitting, others = ([name for name, fits in done.boards.items() if fits == wanted] for wanted in (True, False))
        print(f"  By their memory, it fits: {', '.join(fitting) or 'none of the common boards'}.")
        print(
            f"  Too small: {', '.join([*others, 'any 8-bit board, such as the Uno R3, the classic Nano or the Mega'])}."
        )
