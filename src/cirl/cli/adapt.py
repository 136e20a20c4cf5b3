"""`cirl adapt`."""

from pathlib import Path

from cirl.cli.console import say
from cirl.cli.data_options import DataOptions
from cirl.errors import CirlError
from cirl.output import MODEL, check_writable


def adapt(
    model: Path,
    /,
    *paths: Path,
    out: Path,
    unlabelled: bool = False,
    reference: Path | None = None,
    data: DataOptions | None = None,
) -> None:
    """Update a model to a new day, device or class. It keeps the old answers where the new would be no better.

    Parameters
    ----------
    model
        A file that `cirl train` wrote. The data that it was trained on are not needed.
    paths
        Files or folders of new recordings: three or more a class is best. A new label becomes a new class.
    out
        The model file to write.
    unlabelled
        Use no labels. The recordings must hold every class, in about the shares of training.
    reference
        The same samples as the first unit measured them, under the same file names. Each sensor of the new unit is
        corrected to read as the first's, and no labels are used.
    """
    from cirl import workflow
    from cirl.model import load
    from cirl.workflow.answering import has_labels, labelled_reading

    data = data or DataOptions()
    check_writable(out, [model, *paths, *filter(None, [reference]), *data.inputs()], replaces=MODEL)
    fitted, first = load(model), None
    if unlabelled or reference:
        recordings = data.read(paths, remembered=fitted.reading_)
        first = data.read([reference], remembered=fitted.reading_) if reference else None
    else:
        recordings = data.read(paths, remembered=labelled_reading(fitted, data.given()), labelled=True)
        # One folder within those given may be a new class. Several unknown ones are more likely days.
        names = set(recordings.about.get("label", ()))
        one_class = len(names) == 1 and names.isdisjoint(
            (path if path.is_dir() else path.parent).resolve().name for path in paths
        )
        if names and not (one_class or "label" in data.given() or has_labels(fitted, recordings)):
            raise CirlError(
                f"{recordings.about['source'].iloc[0]}: its only label is its folder's name, which the model does not "
                "know. To add that class, say --label folder. Or give labels with --label, --path or --manifest, or "
                "adapt without them with --unlabelled."
            )
    adapted = workflow.adapt(fitted, recordings, unlabelled, first)
    adapted.save(out)
    for sentence in workflow.describe_adaptation(adapted):
        say(sentence)
    say(f"Wrote {out}.")
