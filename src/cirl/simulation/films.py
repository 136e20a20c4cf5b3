"""How an array of polymer and carbon-black films answers water, vapours and heat."""

from dataclasses import dataclass

import numpy as np

FILMS = 32

# Affinity of each vapour for four kinds of polymer site: dispersive, dipolar, hydrogen-bond donor and acceptor.
# Rounded and illustrative: they make similar molecules give similar patterns, and no more.
VAPOURS = {
    "water": (0.05, 0.45, 0.35, 0.80),
    "acetone": (0.45, 0.70, 0.50, 0.05),
    "menthone": (1.10, 0.50, 0.50, 0.00),
    "ethanol": (0.40, 0.40, 0.50, 0.40),
    "isoprene": (0.60, 0.20, 0.10, 0.00),
}


def lag(signal: np.ndarray, seconds: float | np.ndarray) -> np.ndarray:
    """First-order approach to `signal` along its last axis, at 1 Hz, from equilibrium with its first value."""
    rate = 1 - np.exp(-1 / np.asarray(seconds))
    steps = np.moveaxis(signal, -1, 0)
    state = steps[0] + 0 * rate
    states = []
    for value in steps:
        state = state + rate * (value - state)
        states.append(state)
    return np.stack(states, axis=-1)


@dataclass(frozen=True)
class Chip:
    """The fixed properties of one array. Each is an array with an entry a film."""

    ohms: np.ndarray
    affinity: dict[str, np.ndarray]
    clustering: np.ndarray
    fast_seconds: np.ndarray
    slow_seconds: np.ndarray
    slow_share: np.ndarray
    vapour_seconds: np.ndarray
    competition: np.ndarray
    per_kelvin: np.ndarray

    @classmethod
    def make(cls, number: int) -> "Chip":
        """Every chip has the same 32 polymers; casting gives each its own thicknesses and resistances."""
        polymers, casting = np.random.default_rng(0), np.random.default_rng([1, number])
        sites = polymers.normal(0, 0.8, (FILMS, 4))
        thickness = casting.lognormal(0, 0.1, FILMS)
        gain = casting.lognormal(0, 0.1, FILMS)
        return cls(
            ohms=polymers.lognormal(np.log(20_000), 0.6, FILMS) / thickness,
            affinity={name: gain * np.exp(sites @ np.array(vapour)) for name, vapour in VAPOURS.items()},
            clustering=polymers.uniform(0.35, 0.8, FILMS),
            fast_seconds=polymers.uniform(1.5, 6, FILMS) * thickness**2,  # diffusion time goes with thickness squared
            slow_seconds=polymers.uniform(40, 150, FILMS) * thickness**2,
            slow_share=polymers.uniform(0.15, 0.45, FILMS),
            vapour_seconds=polymers.uniform(3, 14, FILMS) * thickness**2,
            competition=polymers.uniform(0, 0.5, FILMS),
            per_kelvin=polymers.normal(6e-4, 6e-4, FILMS),
        )

    def resistance(self, humidity: np.ndarray, celsius: np.ndarray, vapours: dict[str, np.ndarray]) -> np.ndarray:
        """Ohms as `(recordings, films, steps)`, from `(recordings, steps)` traces of the air over the films."""
        activity = humidity[:, None] / 100
        # Water gathers in clusters, so uptake curves upwards towards saturation.
        uptake = 0.03 * self.affinity["water"][:, None] * activity / (1 - self.clustering[:, None] * activity)
        share = self.slow_share[:, None]
        swelling = (1 - share) * lag(uptake, self.fast_seconds) + share * lag(uptake, self.slow_seconds)
        free_sites = 1 - self.competition[:, None] * activity
        sorbed = sum(self.affinity[name][:, None] * trace[:, None] for name, trace in vapours.items())
        swelling += lag(sorbed * free_sites, self.vapour_seconds)
        return self.ohms[:, None] * np.exp(swelling + self.per_kelvin[:, None] * (celsius[:, None] - 22))
