"""Pure descriptions of storage servers: what to run, what is legal, and what a change costs."""

from orchestrator.engines.base import Engine
from orchestrator.engines.minio import Minio

ENGINES: dict[str, Engine] = {"minio": Minio()}


def engine_named(name: str) -> Engine:
    return ENGINES[name]
