"""`cirl simulate`."""

from pathlib import Path
from typing import Literal

from cirl.cli.console import printable, progress


def simulate(
    experiment: Literal["acetone", "ketosis", "peppermint"],
    /,
    *,
    out: Path,
    count: int | None = None,
    strength: float = 1.0,
    tie: float = 0.0,
    seed: int = 0,
    chip: int = 0,
) -> None:
    """Write simulated recordings of one of the paper's experiments as CSV files.

    Parameters
    ----------
    experiment
        Which experiment.
    out
        The folder to write.
    count
        How many recordings. By default as many as in the paper.
    strength
        Multiplies the analyte's signal; 0 removes it.
    tie
        The correlation between a class's rank and its humidity, from -1 to 1.
    seed
        Another seed gives fresh recordings from the same chip.
    chip
        Another number gives another casting of the same films.
    """
    from cirl import simulation

    with progress("Simulating"):
        recordings = simulation.simulate(experiment, n=count, strength=strength, tie=tie, seed=seed, chip=chip)
        simulation.write_recordings(recordings, out)
    print(printable(f"Wrote {len(recordings)} simulated recordings to {out}."))
    print(printable(f"Read them with --settings {out / simulation.SETTINGS}"))
