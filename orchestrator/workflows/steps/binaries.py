"""Pins each tenant's binary by digest, and fetches those that hosts lack."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orchestrator.adapters.binaries import Binaries
from orchestrator.engines import ENGINES
from orchestrator.model.build import Build
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.spec import BinarySource, Tenant
from orchestrator.workflows.fleet import Fleet


@contextmanager
def at_binary(tenant: Tenant) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        where = tenant.where("binary")
        raise Refusal(*(Problem(where, f"{p.where}: {p.problem}", p.fix) for p in refusal.problems)) from None


class Pins:
    def __init__(self, fleet: Fleet, observation: Observation, upgrade: bool = False) -> None:
        self._fleet, self._observation, self._upgrade = fleet, observation, upgrade
        self._supplies = {
            name: Binaries(fleet.spec.folder, engine.conda_package, engine.executable)
            for name, engine in ENGINES.items()
        }
        # A new tenant joins the release that the fleet has for its source: `latest` moves only on request.
        self._shared: dict[tuple[str, BinarySource, str], Build] = {}
        deployed = [newest.layout for newest in map(observation.newest, observation.tenants) if newest]
        for layout in (*deployed, *fleet.lock.values()):
            for cpu, build in layout.builds.items():
                self._shared[layout.engine, layout.binary, cpu] = build

    def _pinned(self, tenant: Tenant, cpu: str) -> Build | None:
        if self._upgrade and tenant.binary.kind == "conda":
            return None
        newest = self._observation.newest(tenant.name)
        for layout in (self._fleet.lock.get(tenant.name), newest and newest.layout):
            if layout and layout.binary == tenant.binary and cpu in layout.builds:
                return layout.builds[cpu]
        return self._shared.get((tenant.engine, tenant.binary, cpu))

    def builds(self, tenant: Tenant, layout: Layout) -> Mapping[str, Build]:
        if layout.cluster:
            return layout.builds  # the image
        cpus = sorted({self._observation.hosts[node].cpu for node in layout.nodes})
        supply = self._supplies[tenant.engine]
        with at_binary(tenant):
            return {cpu: supply.resolve(tenant.binary, cpu, self._pinned(tenant, cpu)) for cpu in cpus}

    def fetch(self, tenant: Tenant, build: Build) -> Path:
        with at_binary(tenant):
            return self._supplies[tenant.engine].fetch(tenant.binary, build)
