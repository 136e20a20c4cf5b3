"""Cutting logs into recordings."""
