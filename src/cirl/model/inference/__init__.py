"""A fitted model at work: the forward pass from raw values to a verdict."""
