"""`cirl train`."""

from pathlib import Path

from cirl.cli.console import progress, say
from cirl.cli.data_options import DataOptions
from cirl.cli.model_options import ModelOptions
from cirl.output import MODEL, check_writable


def train(*paths: Path, out: Path, model: ModelOptions | None = None, data: DataOptions | None = None) -> None:
    """Fit a model to labelled recordings.

    Parameters
    ----------
    paths
        Files or folders of recordings.
    out
        The model file to write.
    """
    from cirl import workflow
    from cirl.model.profiles import members

    model, data = model or ModelOptions(), data or DataOptions()
    settings = model.settings(data)
    check_writable(out, [*paths, *data.inputs()], replaces=MODEL)
    recordings = data.read(paths, **model.reading())
    with progress("Training") as update:
        fitted = workflow.train(recordings, settings, update)
    fitted.save(out)
    steps = max(each.pipeline_.steps for each in members(fitted))
    if longer := sum(each.shape[1] > steps for each in recordings.X):
        say(f"Note: the model reads {steps} steps, so it left the end of {longer} longer recordings. See --length.")
    for sentence, doubtful in workflow.describe(fitted):
        say(sentence, "yellow" if doubtful else "")
    say(f"Wrote {out}. `cirl evaluate` on the same data says whether to believe it.")
