"""Files to `Recordings`."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from cirl.recordings.reading import read as read
    from cirl.recordings.reading import read_text as read_text
    from cirl.recordings.recordings import DataProblem as DataProblem
    from cirl.recordings.recordings import Recordings as Recordings

# Loaded on first use, so that a command's help can list the settings without importing pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"reading": ["read", "read_text"], "recordings": ["DataProblem", "Recordings"]}
)
