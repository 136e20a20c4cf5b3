"""The figures that the paper reports (Sensors 2025, doi:10.3390/s25226839), from recordings that are not public.

Each is a mean and its spread over folds. Experiments and classes have the simulator's names for them.
"""

import pandas as pd

from cirl.paper.plan import BASELINE, CIRL, RECONSTRUCTION

PREFIX = "paper_own_data_"
MACRO = "macro average"


def _table(keys: list[str], measures: list[str], rows: list[tuple]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*keys, *(f"{PREFIX}{name}{end}" for name in measures for end in ("", "_sd"))])


PROBES = _table(
    ["experiment", "model"],
    ["task_mse", "confounder_mse"],
    [
        ("acetone", CIRL, 0.89, 0.12, 0.03, 0.01),
        ("ketosis", CIRL, 1.23, 0.15, 0.05, 0.02),
        ("peppermint", CIRL, 1.15, 0.18, 0.04, 0.01),
    ],
)
MANY_CLASSES = _table(
    ["experiment", "class", "model"],
    ["f1", "precision", "recall"],
    [
        ("acetone", "0uL", BASELINE, 0.62, 0.04, 0.65, 0.03, 0.60, 0.05),
        ("acetone", "0uL", CIRL, 0.86, 0.02, 0.88, 0.02, 0.84, 0.03),
        ("acetone", "5uL", BASELINE, 0.55, 0.05, 0.58, 0.04, 0.52, 0.06),
        ("acetone", "5uL", CIRL, 0.67, 0.03, 0.69, 0.03, 0.65, 0.04),
        ("acetone", "10uL", BASELINE, 0.47, 0.06, 0.50, 0.05, 0.45, 0.07),
        ("acetone", "10uL", CIRL, 0.63, 0.03, 0.65, 0.03, 0.61, 0.05),
        ("acetone", "20uL", BASELINE, 0.68, 0.03, 0.70, 0.03, 0.66, 0.04),
        ("acetone", "20uL", CIRL, 0.73, 0.02, 0.75, 0.02, 0.71, 0.03),
        ("acetone", "50uL", BASELINE, 0.64, 0.04, 0.66, 0.03, 0.62, 0.05),
        ("acetone", "50uL", CIRL, 0.80, 0.02, 0.82, 0.02, 0.78, 0.03),
        ("acetone", "100uL", BASELINE, 0.58, 0.05, 0.61, 0.04, 0.55, 0.06),
        ("acetone", "100uL", CIRL, 0.82, 0.03, 0.84, 0.02, 0.80, 0.03),
        ("acetone", MACRO, BASELINE, 0.59, 0.04, 0.62, 0.03, 0.57, 0.05),
        ("acetone", MACRO, CIRL, 0.75, 0.03, 0.77, 0.02, 0.73, 0.03),
    ],
)
TWO_CLASSES = _table(
    ["experiment", "class", "model"],
    ["f1", "precision", "recall", "auc"],
    [
        ("ketosis", "high-ketones", BASELINE, 0.42, 0.07, 0.45, 0.06, 0.39, 0.08, 0.48, 0.06),
        ("ketosis", "high-ketones", CIRL, 0.88, 0.03, 0.89, 0.02, 0.87, 0.03, 0.93, 0.02),
        ("peppermint", "pre-ingestion", BASELINE, 0.51, 0.05, 0.54, 0.04, 0.48, 0.06, 0.52, 0.04),
        ("peppermint", "pre-ingestion", CIRL, 0.74, 0.03, 0.76, 0.03, 0.72, 0.04, 0.81, 0.02),
        ("peppermint", "post-ingestion", BASELINE, 0.38, 0.06, 0.42, 0.05, 0.35, 0.07, 0.46, 0.05),
        ("peppermint", "post-ingestion", CIRL, 0.74, 0.03, 0.73, 0.03, 0.73, 0.04, 0.82, 0.02),
    ],
)
ABLATION = _table(
    ["experiment", "model"],
    ["macro_f1"],
    [
        ("acetone", BASELINE, 0.59, 0.04),
        ("acetone", RECONSTRUCTION, 0.68, 0.03),
        ("acetone", CIRL, 0.75, 0.03),
        ("ketosis", BASELINE, 0.60, 0.06),
        ("ketosis", RECONSTRUCTION, 0.75, 0.04),
        ("ketosis", CIRL, 0.91, 0.02),
        ("peppermint", BASELINE, 0.45, 0.05),
        ("peppermint", RECONSTRUCTION, 0.61, 0.04),
        ("peppermint", CIRL, 0.74, 0.03),
    ],
)
