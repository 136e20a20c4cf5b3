"""Recording labelled takes from a board: what `cirl record` does."""
