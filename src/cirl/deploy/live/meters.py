"""A stream's recordings come one at a time, so a stuck humidity meter shows only against those before."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cirl.model.confounders.encoding import as_columns
from cirl.model.inference.pipeline import InferencePipeline
from cirl.recordings import Recordings


class MeterHistory:
    def __init__(self, pipeline: InferencePipeline) -> None:
        self._pipeline, self._recent = pipeline, pd.DataFrame()

    def without_stuck(self, recordings: Recordings) -> Recordings:
        """The recordings, with no confounders where a meter has not moved for too many in a row."""
        meter, table = self._pipeline.meter, recordings.confounder
        if meter is None or table is None:
            return recordings
        recent = pd.concat([self._recent, table], ignore_index=True)
        self._recent = recent.tail(max(meter.stuck_runs))
        traces = meter.traces(as_columns(recent), len(recent), self._pipeline.steps)[-len(table) :]
        return replace(recordings, confounders=table.mask(pd.Series(np.isnan(traces).all(axis=2).any(axis=1)), axis=0))
