"""The three experiments, at the sizes of the paper's Table 1."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Experiment:
    vapour: str
    classes: dict[str, tuple[int, float]]
    """For each label, from the lowest dose up: the count of recordings and the typical dose."""
    swelling: float
    """Relative change in resistance that one unit of dose gives a typical film."""
    dose_spread: float
    """Standard deviation of the log dose within a class."""
    group: str
    groups: int
    group_spread: float
    """Standard deviation of the log dose between groups."""
    humidity: tuple[float, float]
    """Range of the sample's relative humidity, in per cent."""
    warming: float
    """Kelvin by which a sample warms the chip."""
    background: float
    """Typical swelling by other vapours in a sample."""


EXPERIMENTS = {
    "acetone": Experiment(
        vapour="acetone",
        classes={f"{dose}uL": (64 + (dose == 0), dose) for dose in (0, 5, 10, 20, 50, 100)},
        swelling=5e-5,
        dose_spread=0.04,
        group="day",
        groups=10,
        group_spread=0.03,
        humidity=(55, 92),
        warming=0.0,
        background=1e-4,
    ),
    "ketosis": Experiment(
        vapour="acetone",
        classes={"low-ketones": (112, 2.0), "high-ketones": (56, 14.0)},
        swelling=5e-5,
        dose_spread=0.35,
        group="cycle",
        groups=4,
        group_spread=0.1,
        humidity=(62, 95),
        warming=1.5,
        background=4e-4,
    ),
    "peppermint": Experiment(
        vapour="menthone",
        classes={"pre-ingestion": (191, 0.05), "post-ingestion": (170, 1.0)},
        swelling=2e-4,
        dose_spread=0.4,
        group="subject",
        groups=19,
        group_spread=0.35,
        humidity=(62, 95),
        warming=1.5,
        background=4e-4,
    ),
}
