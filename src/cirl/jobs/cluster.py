"""Jobs on a Dask cluster whose machines share no disk."""

import pickle
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from cirl.errors import CirlError, require

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 60
_LOOK_SECONDS = 1


class Cluster:
    """A connection to a scheduler that `dask scheduler` started."""

    def __init__(self, address: str) -> None:
        self.address, self._dask = address, require("distributed", "cluster")
        self._sent: tuple[object, Any] | None = None
        try:
            self._dask.comm.get_address_host_port(address, strict=True)
            self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise CirlError(
                f"--cluster {address}: no Dask scheduler answers there ({error}). Start one with `dask scheduler`, "
                "and give the address that it prints, such as tcp://HOST:8786."
            ) from error

    def close(self) -> None:
        self._sent = None
        self._client.close()

    def run(self, work: Callable, shared: object, tasks: Sequence, ended: Callable[[int, Any], None]) -> None:
        """Call `ended(position, result)` for each task. One whose worker dies is run again on another."""
        try:
            data = self._send(shared)
            # Bound in a partial, since Dask would search an argument's tuples and lists for keys of its own.
            calls = (partial(_checked, version("cirl"), work, task) for task in tasks)
            pending = {self._client.submit(call, data, pure=False, priority=-at): at for at, call in enumerate(calls)}
            while pending:
                for future in self._wait(list(pending)):
                    ended(pending.pop(future), future.result())
        except self._dask.KilledWorker as error:
            raise CirlError(
                f"--cluster {self.address}: one job killed several workers in turn, probably for want of memory. "
                "Start `dask worker` with a larger --memory-limit or fewer --nthreads."
            ) from error
        except (ImportError, PackageNotFoundError) as error:
            raise CirlError(
                f"--cluster {self.address}: the cluster cannot load the job ({error}). Install cirl "
                f"{version('cirl')} with its `cluster` extra for the scheduler and every worker."
            ) from error
        except (CancelledError, OSError, self._dask.client.ClosedClientError) as error:
            raise CirlError(
                f"--cluster {self.address}: the connection was lost ({error}). Start the scheduler, and run this again."
            ) from error

    def _send(self, shared: object) -> Any:
        """As a task, which the scheduler keeps: scattered data would be lost with the workers that held it."""
        if self._sent is None or self._sent[0] is not shared:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent = shared, self._client.submit(pickle.loads, pickle.dumps(shared), pure=False)
        return self._sent[1]

    def _wait(self, futures: list) -> set:
        """Wait for one or more to end, but not for ever on a cluster that has no worker."""
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < WORKERLESS_SECONDS:
            with suppress(TimeoutError), self._client.as_current():
                return self._dask.wait(futures, _LOOK_SECONDS, "FIRST_COMPLETED").done
            if self._client.nthreads():
                last_seen = time.monotonic()
        raise CirlError(
            f"--cluster {self.address}: the scheduler has had no worker for {WORKERLESS_SECONDS} seconds. "
            f"Start one with `dask worker {self.address}`."
        )


def _checked(wanted: str, work: Callable, task: object, shared: object) -> object:
    if version("cirl") != wanted:
        raise ImportError(f"a worker has cirl {version('cirl')}")
    return work(shared, task)
