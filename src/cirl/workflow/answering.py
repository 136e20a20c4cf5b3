"""A model's answers for new recordings."""

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.model import CIRLEstimator
from cirl.recordings import Recordings, read
from cirl.recordings.files import Paths


def read_for(model: CIRLEstimator, paths: Paths) -> Recordings:
    """Read new files just as the model's were read."""
    return read(paths, predicting=True, **model.reading_)


def matched(model: CIRLEstimator, recordings: Recordings) -> list[np.ndarray]:
    """The recordings' values with the channels in the model's order. A model fitted to bare arrays has no names."""
    if set(model.channels_) <= set(recordings.channels):
        order = [recordings.channels.index(name) for name in model.channels_]
        return [each[order] for each in recordings.X]
    if model.reading_ or len(recordings.channels) != len(model.channels_):
        raise CirlError(
            f"{recordings.about['source'].iloc[0]}: has the channels {', '.join(recordings.channels)}, but the model "
            f"needs {', '.join(model.channels_)}. Choose them with --channels."
        )
    return recordings.X


def answer(model: CIRLEstimator, recordings: Recordings) -> pd.DataFrame:
    """`assess`, with each recording's name in front."""
    table = model.assess(matched(model, recordings), recordings.confounder)
    table.insert(0, "recording", recordings.about["recording"].to_numpy())
    return table
