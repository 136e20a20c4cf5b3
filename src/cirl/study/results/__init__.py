"""Held-out predictions and checks as scores, tables, plot data and a verdict."""
