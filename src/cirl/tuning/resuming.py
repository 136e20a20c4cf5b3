"""Which folders a search may resume from, those of earlier releases included."""

import warnings
from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import Any

from cirl.errors import CirlWarning
from cirl.jobs.checkpoint import Checkpoint, Folder, open_checkpoint
from cirl.study.provenance import as_json
from cirl.workflow import ModelSettings

RELEASE: dict[str, Any] = {"cirl": version("cirl"), "format": 2}  # the first release wrote no format


def resume(folder: Folder, settings: ModelSettings, **others: Any) -> AbstractContextManager[Checkpoint]:
    """The checkpoint in `folder`, provided that its work was done with these settings and these other values."""
    identity = as_json(others | settings.model_dump() | RELEASE)

    def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
        if stored.items() >= RELEASE.items() or stored.get("format", 1) > RELEASE["format"]:
            return stored
        warnings.warn(
            f"{folder}: another release of cirl began this work. Its results are kept, but come from that release's "
            "models, so new trials are compared only with each other. To start afresh, choose a new --out.",
            CirlWarning,
            stacklevel=1,
        )
        kept = {name: stored.get(name) for name in others}
        if isinstance(kept.get("space"), dict):  # the first release stored the ranges too
            kept["space"] = list(stored["space"])
        model = ModelSettings.checked({name: stored[name] for name in stored.keys() - others.keys() - RELEASE.keys()})
        return as_json(kept | model.model_dump() | RELEASE)

    return open_checkpoint(folder, identity, upgraded)
