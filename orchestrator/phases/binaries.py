"""Pins each tenant's server, Caddy and rclone by digest, and fetches those that hosts lack."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orchestrator.binaries import Binaries
from orchestrator.engines import ENGINES, engine_named
from orchestrator.model.backup import RCLONE
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.layout import Build, Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE
from orchestrator.model.spec import BinarySource, Tenant
from orchestrator.project import Project
from orchestrator.services.front.launcher import EXECUTABLE as CADDY
from orchestrator.services.front.launcher import TESTED_RELEASE, build_fault


@contextmanager
def blaming(where: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        problems = (Problem(where, f"{p.where}: {p.problem}", p.fix, p.code) for p in refusal.problems)
        raise Refusal(*problems) from None


def _pins(layout: Layout) -> dict[tuple[str, BinarySource | None, str], Build]:
    """By executable, source and CPU."""
    builds = layout.builds.items()  # a shared service has none, and no engine
    servers = {(engine_named(layout.engine).executable, layout.binary, cpu): build for cpu, build in builds}
    rclones = {(RCLONE, layout.rclone, cpu): build for cpu, build in layout.rclone_builds.items()}
    return (
        {(CADDY, layout.caddy, cpu): build for cpu, build in layout.caddy_builds.items()} | rclones | servers
    )


class Pins:
    def __init__(self, project: Project, observation: Observation, upgrade: bool = False) -> None:
        self._project, self._observation, self._upgrade = project, observation, upgrade
        packages = {engine.executable: engine.conda_package for engine in ENGINES.values()}
        packages |= {CADDY: CADDY, RCLONE: RCLONE}
        self._supplies = {
            name: Binaries(project.spec.folder, package, name) for name, package in packages.items()
        }
        # A new tenant joins the release that the fleet has for its source: `latest` moves only on request.
        deployed = [newest.layout for newest in map(observation.newest, observation.tenants) if newest]
        self._locked = project.lock | ({EDGE: project.locked_edge.layout} if project.locked_edge else {})
        layouts = (*deployed, *self._locked.values())
        self._shared = {key: build for layout in layouts for key, build in _pins(layout).items()}

    def _source(self, name: str, program: str) -> tuple[BinarySource, str]:
        """With its place in the spec."""
        spec = self._project.spec
        if program in (CADDY, RCLONE):
            return spec.caddy if program == CADDY else spec.rclone, f"{spec.title}: tools.{program}"
        return spec.tenants[name].binary, spec.tenants[name].where("binary")

    def _pinned(self, name: str, program: str, source: BinarySource, cpu: str) -> Build | None:
        if self._upgrade and source.kind == "conda":
            return None
        newest = self._observation.newest(name)
        own = (_pins(layout) for layout in (self._locked.get(name), newest and newest.layout) if layout)
        return ChainMap(*own, self._shared).get((program, source, cpu))

    def _resolve(self, name: str, program: str, hosts: Iterable[str]) -> dict[str, Build]:
        return self._for_cpus(name, program, sorted({self._observation.hosts[host].cpu for host in hosts}))

    def _for_cpus(self, name: str, program: str, cpus: Iterable[str]) -> dict[str, Build]:
        (source, where), supply = self._source(name, program), self._supplies[program]
        pins = {cpu: self._pinned(name, program, source, cpu) for cpu in cpus}
        if program == CADDY and source == BinarySource():
            # Even Caddy's patch releases change which requests and configs it accepts.
            source = BinarySource(location=TESTED_RELEASE)
            pins = {cpu: None if pin and build_fault(pin) else pin for cpu, pin in pins.items()}
        with blaming(where):
            return {cpu: supply.resolve(source, cpu, pin) for cpu, pin in pins.items()}

    def builds(self, tenant: Tenant, layout: Layout) -> Mapping[str, Build]:
        if not layout.platform.host_code:
            return layout.builds  # the image
        return self._resolve(tenant.name, engine_named(tenant.engine).executable, layout.nodes)

    def caddy_builds(self, name: str, hosts: Iterable[str]) -> Mapping[str, Build]:
        builds = self._resolve(name, CADDY, hosts)
        for build in builds.values():
            if fault := build_fault(build):
                where = self._source(name, CADDY)[1]
                problem = f"{build.label}: {fault}"
                raise Refusal.at(where, problem, "name another, or remove the key", "binary")
        return builds

    def rclone_builds(self, name: str, cpus: Iterable[str]) -> Mapping[str, Build]:
        builds = self._for_cpus(name, RCLONE, cpus)
        for build in (build for build in builds.values() if build.product not in (None, RCLONE)):
            problem = f"this is {build.product}, not rclone"
            raise Refusal.at(
                self._source(name, RCLONE)[1], problem, "name another, or remove the key", "binary"
            )
        return builds

    def fetch(self, name: str, program: str, build: Build) -> Path:
        source, where = self._source(name, program)
        with blaming(where):
            return self._supplies[program].fetch(source, build)
