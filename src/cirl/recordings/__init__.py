"""Files to `Recordings`."""

from cirl.recordings.recordings import Problem, Recordings

__all__ = ["Problem", "Recordings"]
