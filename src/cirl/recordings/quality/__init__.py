"""Faulty sensors, duplicates, and what is left out of training."""
