"""`cirl export`."""

from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from cirl.cli.console import printable, progress, say
from cirl.errors import CirlError
from cirl.output import ONNX, check_writable

if TYPE_CHECKING:
    from cirl.deploy.export.traced import Export


def export(model: Path, /, *, onnx: Path | None = None, c: Path | None = None, profile: str | None = None) -> None:
    """Write a model as ONNX or C: the whole pipeline, from raw values to an answer and a status.

    Each export must answer as the model does before anything is written.

    Parameters
    ----------
    model
        A file that `cirl train` wrote.
    onnx
        The ONNX file to write.
    c
        The folder for C99 source, a header, an example and a self-test.
    profile
        Which heater profile's model to write, where the file holds several.
    """
    if not (onnx or c):
        raise CirlError("Say what to write: --onnx FILE, --c DIR, or both.")
    from cirl.deploy.export.c.files import prepare_c
    from cirl.deploy.export.onnx.file import prepare_onnx
    from cirl.deploy.export.traced import TracedModel
    from cirl.model import load
    from cirl.model.profiles import ProfileModels

    if onnx:
        check_writable(onnx, [model], replaces=ONNX)
    if onnx and c and onnx.resolve() == c.resolve():
        raise CirlError(f"{c}: cannot be both the ONNX file and the folder for C. Choose two names.")
    fitted = load(model)
    traced = TracedModel(fitted.of(profile) if isinstance(fitted, ProfileModels) else fitted)
    with progress("Exporting"):
        exports = {place: prepare(traced, place) for place, prepare in ((onnx, prepare_onnx), (c, prepare_c)) if place}
    for place, each in exports.items():
        _report(place, each.write())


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
