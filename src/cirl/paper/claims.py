"""The paper's claims, each with the rule by which it is judged."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cirl.paper.plan import BASELINE, CIRL, RECONSTRUCTION, SAME_RATE, SWEEP, TABLE_2, swept
from cirl.paper.protocol import FoldedDataset
from cirl.paper.tables import compare

HELD, UNCLEAR, FAILED, NOT_RUN = "held", "not shown", "did not hold", "not measured"
# The paper has errors of 0.89 or more from z_task and 0.05 or less from z_confounder. These ask less than that.
_UNREADABLE, _READABLE = 0.25, 0.75
_ALPHA = 0.05
_MEASURES = {"macro_f1": "macro F1", "task_r2": "R² from z_task", "reconstruction_loss": "reconstruction loss"}
_GAINS = {
    "CIRL beats the baseline": (CIRL, BASELINE),
    "Reconstruction alone beats the baseline": (RECONSTRUCTION, BASELINE),
    "The adversary adds to reconstruction": (CIRL, RECONSTRUCTION),
    "CIRL beats the baseline at the same learning rate": (CIRL, SAME_RATE),
}
_WEIGHTS = {  # the weight, which end of its sweep, the measure, and the way in which that should move from Table 2's
    "Little reconstruction weight rebuilds worse": ("reconstruction_weight", min, "reconstruction_loss", 1),
    "Much reconstruction weight keeps more humidity in z_task": ("reconstruction_weight", max, "task_r2", 1),
    "Little task weight lowers the score": ("task_weight", min, "macro_f1", -1),
    "Without the adversary, z_task holds more humidity": ("adversary_weight", min, "task_r2", 1),
    "Much adversary weight lowers the score": ("adversary_weight", max, "macro_f1", -1),
}


def claims(experiments: dict[str, FoldedDataset], tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    def shift(name: str, measure: str, model: str, other: str, way: int = 1) -> tuple[str, str]:
        """Judged by the plain test, as in the paper, which is the kinder of the two."""
        gap, plain, corrected = compare(experiments, tables["folds"], name, measure, model, other)
        verdict = _verdict(gap, gap * way > 0) if plain < _ALPHA or not gap * way > 0 else UNCLEAR
        return verdict, f"{_MEASURES[measure]} {gap:+z.3f}, p = {plain:.2g}, corrected {corrected:.2g}"

    rows: list[tuple[str, ...]] = []
    for name in experiments:
        rows += [(claim, name, *shift(name, "macro_f1", *pair)) for claim, pair in _GAINS.items()]
        rows += [(claim, name, *found) for claim, *found in _of_codes(name, tables)]
    name = next(iter(experiments))
    for claim, (weight, end, measure, way) in _WEIGHTS.items():
        model, table_2 = swept(weight, end(SWEEP[weight])), swept(weight, TABLE_2[weight])
        verdict, evidence = shift(name, measure, model, table_2, way)
        rows.append((claim, name, verdict, f"at {model}, {evidence}"))
    return pd.DataFrame(rows, columns=["claim", "experiment", "verdict", "evidence"])


def _of_codes(name: str, tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, str, str]]:
    probes = tables["table4"].set_index(["experiment", "model"]).loc[name, CIRL]
    task, rest = probes["task_r2"], probes["confounder_r2"]
    # Where even z_confounder gives nothing away, the probe's failure on z_task shows nothing.
    purged = UNCLEAR if task < _UNREADABLE and not rest >= _UNREADABLE else _verdict(task, task < _UNREADABLE)
    yield "Humidity cannot be read from z_task", purged, f"R² {task:z.2f}"
    yield "Humidity can be read from z_confounder", _verdict(rest, rest > _READABLE), f"R² {rest:z.2f}"

    curves = tables["figure5"].set_index("experiment").loc[[name], ["task_mse", "confounder_mse"]]
    (task, rest), (task_after, rest_after) = curves.iloc[0], curves.ffill().iloc[-1]
    yield (
        "In training, the error from z_task rises and that from z_confounder falls",
        _verdict(task, task_after > task and rest_after < rest),
        f"{task:.3f} to {task_after:.3f}, and {rest:.3f} to {rest_after:.3f}",
    )


def _verdict(figure: float, holds: bool) -> str:
    return NOT_RUN if np.isnan(figure) else HELD if holds else FAILED
