"""The figures that the paper reports (Sensors 2025, doi:10.3390/s25226839), from recordings that are not public.

Each is a mean, with its spread over folds as `_sd`. Experiments and classes have the simulator's names for them.
"""

from importlib.resources import files

import pandas as pd

PREFIX = "paper_own_data_"
MACRO = "macro average"


def table(name: str) -> pd.DataFrame:
    with files(__name__).joinpath(f"{name}.csv").open() as file:
        figures = pd.read_csv(file)
    return figures.rename(columns={column: PREFIX + column for column in figures.select_dtypes("number")})
