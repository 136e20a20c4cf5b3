"""What every part of a model is built from: fitted parts, array helpers and ridge regression."""
