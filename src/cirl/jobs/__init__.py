"""Independent jobs, spread over cores or a cluster, and kept on disk as they finish."""

from cirl.jobs.running import Progress, on_cluster, run_jobs, stop_if_cancelled

__all__ = ["Progress", "on_cluster", "run_jobs", "stop_if_cancelled"]
