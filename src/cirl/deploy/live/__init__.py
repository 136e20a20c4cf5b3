"""Answers for a stream of rows: lines, then rows, then recordings."""

from cirl.deploy.live.lines import lines_from
from cirl.deploy.live.watcher import Watcher

__all__ = ["Watcher", "lines_from"]
