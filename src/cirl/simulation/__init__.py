"""Simulated recordings of the paper's three experiments."""

from cirl.simulation.experiments import EXPERIMENTS
from cirl.simulation.files import SETTINGS, write_recordings
from cirl.simulation.sampling import simulate

__all__ = ["EXPERIMENTS", "SETTINGS", "simulate", "write_recordings"]
