"""Starting or joining a Ray cluster, and sharing it among the workers."""

import logging
import os
import re
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from hapda_cli.errors import HapdaError, UsageError, cause_of

log = logging.getLogger(__name__)

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
# A small model gains little from more threads than this.
_CORES_A_WORKER = 4


def require_ray() -> None:
    if find_spec("ray") is None:
        raise UsageError("--ray needs Ray: install hapda with its ray extra.")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the caller has already made is used as it is, and left open."""
    private = {
        # Despite its name, this keeps a cluster to the loopback address on every system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Ray would run the models at a lower priority than the command was given.
        "RAY_worker_niceness": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    # At its default level, Ray's core prints a warning about Ray Data's own actors on every run.
    quiet = {"RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")}
    with patch.dict(os.environ, quiet | (private if address == "local" else {}), RAY_USAGE_STATS_ENABLED="0"):
        import ray

        # Ray has no setting that keeps its news of a lost worker off standard output, where the results go.
        with patch("ray._private.worker.print_to_stdstream", _note):
            try:
                _connect(address)
                yield
            finally:
                ray.shutdown()


def _note(message: dict[str, Any], ignore_prefix: bool) -> None:
    for line in message["lines"]:
        log.warning("Ray: %s.", line.partition(". ")[0].rstrip("."))


def _connect(address: str) -> None:
    import ray

    try:
        if address != "local":
            # Ray itself would keep trying for minutes.
            if place := re.fullmatch(r"(?:ray://)?([\w.-]+):(\d+)", address):
                socket.create_connection((place[1], int(place[2])), timeout=10).close()
            ray.init(address, **_QUIET)
            return
        # Even with the dashboard and usage statistics off, Ray's API server asks the cloud providers'
        # metadata addresses where it is. Nothing here needs that server.
        with patch("ray._private.node.Node.start_api_server"):
            ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **_QUIET)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise HapdaError(f"Ray at {address} cannot be reached ({cause_of(error)}).") from error


def share_out(workers: int | None, device: str) -> tuple[int, dict[str, float]]:
    """The number of workers, and the resources that each asks for."""
    import ray

    resources = ray.cluster_resources()
    cores, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    if device.startswith("cuda") or (device == "auto" and gpus):
        # A cluster that scales on demand may have no GPU yet.
        workers = workers or gpus or 1
        return workers, {"num_gpus": 1 / -(-workers // gpus) if gpus else 1, "num_cpus": 0.01}
    workers = workers or max(1, cores // _CORES_A_WORKER)
    # Ray gives a worker as many threads as it has whole cores.
    return workers, {"num_cpus": min(_CORES_A_WORKER, cores // workers) or (0.01 if cores else 1)}
