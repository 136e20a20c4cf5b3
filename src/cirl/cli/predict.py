"""`cirl predict`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cirl.cli.console import say
from cirl.cli.data_options import DataOptions
from cirl.output import ANSWERS, as_csv, check_writable, write_file

_UNREAD = ("empty-file", "unreadable-file", "no-data", "other-table")


def predict(
    model: Path,
    /,
    *paths: Path,
    out: Path | None = None,
    together: Annotated[bool, Parameter(negative=())] = False,
    coverage: float | None = None,
    data: DataOptions | None = None,
) -> None:
    """Answer for new recordings: a row each, with a prediction, a status, and probabilities or an interval.

    A file that holds no recording gets a row too, with the status unreadable.

    Parameters
    ----------
    model
        A file that `cirl train` wrote. It remembers how to read the recordings.
    paths
        Files or folders of recordings.
    out
        The CSV file to write, in place of standard output.
    together
        For heater scans: one answer from all the board's sensors, in place of one a scan.
    coverage
        For a quantity, the share of true values that the intervals should hold. By default as in training.
    """
    import pandas as pd

    from cirl.model.profiles import load_predictor, members
    from cirl.workflow import answer, profiles
    from cirl.workflow.answering import remembered_reading

    data = data or DataOptions()
    if out:
        check_writable(out, [model, *paths, *data.inputs()], replaces=ANSWERS)
    fitted = load_predictor(model).with_coverage(coverage)
    recordings = data.read(paths, remembered=remembered_reading(fitted, data.given()))
    unread = [file for problem in recordings.problems if problem.code in _UNREAD for file in problem.where]
    answers = answer(fitted, recordings)
    if together:
        answers = profiles.together(answers, profiles.rounds(recordings.about, profiles.board_sensors(fitted.reading_)))
    table = pd.concat([answers, pd.DataFrame({"recording": unread, "status": "unreadable"}, dtype=str)])
    predictions = table.filter(regex="^prediction(_|$)").astype(object).fillna("unknown")
    text = as_csv(table.assign(**predictions))
    if out:
        write_file(out, text)
    else:
        sys.stdout.write(text)
    say(", ".join(f"{count} {status}" for status, count in table["status"].value_counts().items()) + ".")
    if used := sorted({name for each in members(fitted) for name in each.confounders_used_}):
        count = table["confounder_used"].eq(True).sum()
        rest = " The rest are from the sensors alone, or were not given." * int(count < len(table))
        say(f"{count} answers used the measured {' and '.join(used)}.{rest}")
    for names, rows in table.groupby("faulty_channels") if "faulty_channels" in table else ():
        if names:
            say(f"Sensor fault in {names}: {len(rows)} recording(s), the first {rows['recording'].iloc[0]}.", "yellow")
    for status, rows in table[table["status"].isin(("unfamiliar", "out-of-range"))].groupby("status"):
        say(f"The first that is {status} is {rows['recording'].iloc[0]}: {rows['reason'].iloc[0]}.", "yellow")
    steps = max(each.pipeline_.steps for each in members(fitted))
    if (longer := sum(each.shape[1] > steps for each in recordings.X)) > 0:
        say(f"Note: the model reads {steps} steps, so it left the end of {longer} longer recordings.")
