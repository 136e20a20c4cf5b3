"""Which folders a search may resume from, those of earlier releases included."""

import warnings
from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import Any

from cirl.errors import CirlWarning
from cirl.jobs.checkpoint import Checkpoint, Folder, open_checkpoint
from cirl.study.provenance import as_json
from cirl.workflow import ModelSettings

_FORMAT = 2  # the first release wrote no number


def resume(folder: Folder, settings: ModelSettings, **others: Any) -> AbstractContextManager[Checkpoint]:
    """The checkpoint in `folder`, provided that its work was done with these settings and these other values."""
    release = {"cirl": version("cirl"), "format": _FORMAT}
    identity = as_json(others | settings.model_dump() | release)

    def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
        if stored.items() >= release.items() or stored.get("format", 1) > _FORMAT:
            return stored
        warnings.warn(
            f"{folder}: another release of cirl began this work. Its results are kept as they are, though its models "
            "may have scored differently. To compare like with like, choose a new --out.",
            CirlWarning,
            stacklevel=1,
        )
        kept = {name: stored.get(name) for name in others}
        if isinstance(kept.get("space"), dict):  # the first release stored the ranges too
            kept["space"] = list(stored["space"])
        model = ModelSettings.checked({name: stored[name] for name in stored.keys() - others.keys() - release.keys()})
        return as_json(kept | model.model_dump() | release)

    return open_checkpoint(folder, identity, upgraded)
