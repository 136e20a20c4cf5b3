"""An experiment's schedule, the air of each recording, and what the instrument reads."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from cirl.errors import CirlError
from cirl.recordings.recordings import Recordings
from cirl.simulation.experiments import EXPERIMENTS, Experiment
from cirl.simulation.films import FILMS, Chip, lag

AMBIENT, SAMPLE, STEPS = 30, 30, 170
MOST_RECORDINGS = 20_000
_FIRST_DAY = pd.Timestamp("2025-01-06 09:00").timestamp()


def simulate(
    experiment: str,
    *,
    n: int | None = None,
    strength: float = 1.0,
    tie: float = 0.0,
    seed: int = 0,
    chip: int = 0,
) -> Recordings:
    """Recordings of `acetone`, `ketosis` or `peppermint`: 32 films at 1 Hz, with humidity and temperature.

    `n` scales the paper's class counts to another total. `strength` multiplies the analyte's signal, and 0
    removes it. `tie`, from -1 to 1, is the correlation between a class's rank and its samples' humidity.
    `chip` picks another casting of the same polymers. `about["dose"]` holds each recording's true dose.
    """
    if experiment not in EXPERIMENTS:
        raise CirlError(f"There is no experiment {experiment!r}. Choose one of: {', '.join(EXPERIMENTS)}.")
    design = EXPERIMENTS[experiment]
    if n is not None and not len(design.classes) <= n <= MOST_RECORDINGS:
        raise CirlError(f"{experiment} takes {len(design.classes)} to {MOST_RECORDINGS} recordings, not {n}.")
    if not -1 <= tie <= 1:
        raise CirlError(f"The tie is a correlation, from -1 to 1, not {tie}.")
    if not 0 <= strength <= 100:
        raise CirlError(f"The strength is a factor from 0 to 100, not {strength}.")
    if seed < 0 or chip < 0:
        raise CirlError("The seed and the chip are whole numbers from 0 up.")

    rng = np.random.default_rng(seed)
    rank, group = _schedule(design, n)
    typical = np.array([dose for _, dose in design.classes.values()])
    dose = typical[rank] * rng.lognormal(0, design.dose_spread, len(rank))
    dose *= rng.lognormal(0, design.group_spread, design.groups)[group]
    humidity, celsius, vapours = _air(design, rank, group, strength * dose, tie, rng)
    X = _with_drift_and_noise(Chip.make(chip).resistance(humidity, celsius, vapours), group, rng)
    meter = lag(humidity, 8.0) + rng.normal(0, 0.15, (len(rank), 1)) + rng.normal(0, 0.1, humidity.shape)
    thermometer = celsius + rng.normal(0, 0.02, celsius.shape)
    return Recordings(
        X=list(X),
        channels=tuple(f"film{number:02}" for number in range(1, FILMS + 1)),
        about=_about(design, rank, group, rng).assign(dose=dose),
        confounders=pd.DataFrame({"humidity": list(meter), "temperature": list(thermometer)}),
        baseline=AMBIENT,
        step_seconds=1.0,
        dated=True,
    )


def _schedule(design: Experiment, n: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each recording's class and group. Classes are dealt round the groups, so that neither tells the other."""
    counts = np.array([count for count, _ in design.classes.values()])
    if n is not None:
        beyond_one = np.cumsum(counts) / counts.sum() * (n - len(counts))
        counts = 1 + np.diff(np.round(beyond_one).astype(int), prepend=0)
    rank = np.repeat(np.arange(len(counts)), counts)
    return rank, np.arange(len(rank)) % design.groups


def _air(
    design: Experiment, rank: np.ndarray, group: np.ndarray, dose: np.ndarray, tie: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Humidity, temperature and vapours over the films, each as `(recordings, steps)`."""

    def varying(between: float, within: float) -> np.ndarray:
        return (rng.normal(0, between, design.groups)[group] + rng.normal(0, within, len(rank)))[:, None]

    second = np.arange(STEPS)
    # The tube is moved by hand, a little late, and the chamber takes a few seconds to fill.
    opens = AMBIENT + rng.uniform(0, 1, (len(rank), 1))
    valve = np.clip(second + 1 - opens, 0, 1) - np.clip(second + 1 - opens - SAMPLE, 0, 1)
    filled = lag(valve, rng.lognormal(np.log(2.5), 0.1, len(rank)))

    wetness = tie * ((rank - rank.mean()) / rank.std())[:, None] + np.sqrt(1 - tie**2) * varying(0.3, np.sqrt(0.91))
    driest, wettest = design.humidity
    sample = driest + (wettest - driest) * ndtr(wetness)
    ambient = np.clip(38 + varying(4, 1.5), 15, 55)
    humidity = ambient + (sample - ambient) * filled
    celsius = 22 + varying(1, 0.3) + design.warming * np.exp(varying(0.1, 0.2)) * lag(filled, 15.0)

    vapours = {name: design.background * np.exp(varying(0.4, 0.4)) * filled for name in ("ethanol", "isoprene")}
    vapours[design.vapour] = design.swelling * dose[:, None] * filled
    return humidity, celsius, vapours


def _with_drift_and_noise(ohms: np.ndarray, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    ageing = np.cumsum(rng.normal(0, 0.004, (group.max() + 1, FILMS, 1)), axis=0)[group]
    wander = np.cumsum(rng.normal(0, 2e-5, ohms.shape), axis=-1)
    return ohms * np.exp(ageing + wander + rng.normal(0, 2e-4, ohms.shape))


def _about(design: Experiment, rank: np.ndarray, group: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    about = pd.DataFrame(
        {"label": np.array(list(design.classes))[rank], "group": [f"{design.group}-{at + 1:02}" for at in group]}
    )
    take = about.groupby(["label", "group"]).cumcount() + 1
    name = about["label"] + "/" + about["group"] + "." + take.map("{:02}".format) + ".csv"
    # A group a day, with its recordings in random order through eight hours.
    start = _FIRST_DAY + 86_400 * group + np.round(rng.uniform(0, 8 * 3600, len(group)))
    return about.assign(recording=name, source=name, duplicate=np.arange(len(rank)), start=start)
