"""Storage servers, one package each: what to run, what is legal, and how to administer it."""

from orchestrator.engines.base import Engine
from orchestrator.engines.garage.engine import Garage
from orchestrator.engines.minio.engine import Minio

ENGINES: dict[str, Engine] = {"minio": Minio(), "garage": Garage()}


def engine_named(name: str) -> Engine:
    return ENGINES[name]
