"""Whether the recordings of an external test are new to the model."""

import numpy as np

from cirl.recordings.recordings import some
from cirl.study.checks.check import Evidence, Level, NotRun, Result, check

_MANY = 0.05


@check("Was any of this in training?", "Some of this was in training")
def seen_in_training(evidence: Evidence, overlap: tuple[np.ndarray, np.ndarray] | None) -> Result:
    """`overlap` masks the copies of training recordings, and the recordings of training groups."""
    if overlap is None:
        raise NotRun("The model does not remember its training recordings. Train it again with `cirl train`.")
    dataset, (copies, familiar) = evidence.dataset, overlap
    about, seen = dataset.recordings.about, copies | familiar
    if not seen.any():
        return Result("passed", "No recording is a copy of one in training, and no group was in training.")
    found = []
    if copies.any():
        found.append(
            f"{copies.sum()} of the {len(seen)} recordings were in training: {some(about['recording'][copies], 3)}."
        )
    if (others := familiar & ~copies).any():
        found.append(
            f"{others.sum()} come from groups with a name from training: {some(about['group'][others].unique(), 3)}."
        )
    figures = {"recordings": list(about["recording"][copies]), "from_training_groups": familiar.sum()}
    if len(set(dataset.y[~seen])) > 1:
        figures["score_without"] = dataset.score(np.flatnonzero(~seen), evidence.of("model").predicted[~seen])
        found.append(f"Without them, the {dataset.metric} is {figures['score_without']:z.2f}.")
    # Two studies may both have a subject 1, so a name alone is no proof.
    allows: Level = "unsound" if copies.mean() >= _MANY else "caution"
    return Result("raised", " ".join(found), allows, "Test on recordings of other subjects and other days.", figures)
