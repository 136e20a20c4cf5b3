"""Updating a fitted pipeline to a new day, device or class, without its training set."""
