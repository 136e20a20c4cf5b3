"""A model that tunes itself as it is fitted, so that cross-validating it nests the search inside the folds."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_regressor
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from cirl.model.confounders.encoding import as_columns, check_count
from cirl.model.data.inputs import as_traces
from cirl.recordings.recordings import Recordings
from cirl.study.dataset import Dataset
from cirl.tuning.objective import FOLDS, Objective
from cirl.tuning.search import TRIALS, best, search
from cirl.tuning.space import SearchSpace


def _passed_on(name: str) -> Any:
    def method(self: "Tuned", *arguments: Any, **options: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(*arguments, **options)

    method.__name__, method.__doc__ = name, f"The tuned model's `{name}`."
    return available_if(lambda self: hasattr(self.estimator, name))(method)


class Tuned(MetaEstimatorMixin, BaseEstimator):
    """Searches on the recordings given to `fit`, then fits the best settings to them all.

    Parameters
    ----------
    estimator : CIRLClassifier or CIRLRegressor
        Its `random_state` also seeds the search. Settings that are not at their defaults stay fixed.
    trials : int, default=50
        How many settings to try.
    fixed : collection of str
        Further settings to leave alone.

    Attributes
    ----------
    best_params_ : dict
        The settings that were chosen.
    best_estimator_ : CIRLClassifier or CIRLRegressor
        The model fitted with them.

    Examples
    --------
    >>> from cirl import CIRLClassifier
    >>> rng, y = np.random.default_rng(0), np.arange(24) % 2
    >>> X = rng.normal(size=(24, 3, 8)) + 5 * y[:, None, None]
    >>> Tuned(CIRLClassifier(random_state=0), trials=2).fit(X, y).score(X, y)
    1.0
    """

    def __init__(self, estimator: Any, trials: int = TRIALS, fixed: Collection[str] = ()) -> None:
        self.estimator = estimator
        self.trials = trials
        self.fixed = fixed

    def fit(self, X: Any, y: Any, confounder: Any = None, groups: Any = None) -> Self:
        """As `CIRLClassifier.fit`. The search's validation splits keep `groups` whole."""
        space, seed = SearchSpace.of(self.estimator, self.fixed), self.estimator.random_state
        if not isinstance(seed, int):  # all trials need one seed, or luck would pass for merit
            seed = check_random_state(seed).randint(2**31)
        model = clone(self.estimator).set_params(random_state=seed)
        dataset = Dataset.of(as_recordings(X, y, confounder, groups), regression=is_regressor(model), folds=FOLDS)
        records = search(Objective.of(model, dataset, seed), space, self.trials, seed)
        self.best_params_ = SearchSpace.settings(records[best(records)]["point"])
        self.best_estimator_ = model.set_params(**self.best_params_).fit(X, y, confounder=confounder, groups=groups)
        return self

    predict = _passed_on("predict")
    predict_proba = _passed_on("predict_proba")
    transform = _passed_on("transform")
    confounder_code = _passed_on("confounder_code")
    assess = _passed_on("assess")
    score = _passed_on("score")
    save = _passed_on("save")

    @property
    def classes_(self) -> np.ndarray:
        return self.best_estimator_.classes_

    @property
    def history_(self) -> dict[str, np.ndarray]:
        return self.best_estimator_.history_

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


def as_recordings(X: Any, y: Any, confounder: Any, groups: Any) -> Recordings:
    traces, columns = list(as_traces(X)), as_columns(confounder)
    first = np.asarray(y)[:, 0] if np.ndim(y) == 2 else y  # of several quantities, the search goes by the first
    facts = {"label": column_or_1d(first)} | ({} if groups is None else {"group": np.ravel(groups)})
    for name, cells in (*facts.items(), *columns.items()):
        check_count(name, cells, len(traces))
    rows = pd.RangeIndex(len(traces))
    about = pd.DataFrame({"recording": rows, "source": rows, "duplicate": rows, **facts})
    return Recordings(traces, (), about, pd.DataFrame(columns, rows))
