"""`cirl adapt`."""

from pathlib import Path

from cirl.cli.console import say
from cirl.cli.data_options import DataOptions
from cirl.output import MODEL, check_writable


def adapt(model: Path, /, *paths: Path, out: Path, data: DataOptions | None = None) -> None:
    """Update a model to a new device or month, from a few labelled recordings made there.

    Parameters
    ----------
    model
        A file that `cirl train` wrote. The data that it was trained on are not needed.
    paths
        Files or folders of new recordings: three or more a class is best.
    out
        The model file to write.
    """
    from cirl import workflow
    from cirl.model import load
    from cirl.workflow.answering import labelled_reading

    data = data or DataOptions()
    check_writable(out, [model, *paths, *data.inputs()], replaces=MODEL)
    fitted = load(model)
    recordings = data.read(paths, remembered=labelled_reading(fitted, data.given()), labelled=True)
    workflow.adapt(fitted, recordings).save(out)
    say(f"Wrote {out}, adapted to {len(recordings)} recordings.")
