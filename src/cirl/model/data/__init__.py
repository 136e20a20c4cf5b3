"""Checked inputs, the training set and its folds."""
