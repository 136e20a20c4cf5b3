"""The default model of a quantity. `fitting` puts the parts together, and prediction does not import it."""
