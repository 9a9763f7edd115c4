"""Surveying recordings on a Ray cluster, one task for each."""

import logging
import os
import socket
from collections.abc import Generator, Sequence
from urllib.parse import urlsplit

from orchardeye.core.errors import OrchardeyeError, needs_extra
from orchardeye.robot.picker import MAX_THREADS
from orchardeye.robot.survey.recording import Recording, Settings, attempt

RETRIES = 3
"""For a task whose worker or node is lost."""


def survey_on_cluster(
    sources: Sequence[str], settings: Settings, address: str
) -> Generator[tuple[str, Recording | str]]:
    """Each source with its result or the cause of its failure, as they finish."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would upload the working folder and start its workers through uv.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    _require_listening(address)
    with needs_extra("cluster"):
        import ray
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise OrchardeyeError(f"{address}: cannot join a Ray cluster there: {error}") from error
    try:
        cores = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
        fewest = min(filter(None, cores), default=1)
        threads = max(1, min(sum(cores) // len(sources), fewest, MAX_THREADS))
        task = ray.remote(num_cpus=threads, max_retries=RETRIES)(attempt)
        running = {task.remote(source, settings, threads): source for source in sources}
        while running:
            [finished], _ = ray.wait(list(running))
            source = running.pop(finished)
            try:
                yield source, ray.get(finished)
            except ray.exceptions.RayError as error:
                yield source, f"its worker failed: {str(error).strip().splitlines()[-1]}"
    finally:
        ray.shutdown()


def _require_listening(address: str) -> None:
    """Ray would retry a wrong address for minutes, and take `local` as an order to start a node."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("give HOST:PORT, or auto")
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except (OSError, ValueError) as error:
        raise OrchardeyeError(f"{address}: no Ray cluster answers there: {error}") from error
