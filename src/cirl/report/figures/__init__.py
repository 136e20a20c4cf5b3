"""The pictures of an evaluation: of the recordings, the scores and the model."""
