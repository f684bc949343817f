"""`metrics-config`: a folder that Prometheus can run from, wherever it is copied."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.engines import engine_named
from orchestrator.model import Json
from orchestrator.model.edge import OWN_NAME
from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.inventory import Endpoint
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE, GATEWAY, SERVER
from orchestrator.model.results import MetricsResult, TenantScraping
from orchestrator.model.spec import Tenant
from orchestrator.phases.certificates import WARN_AHEAD, client_trust
from orchestrator.phases.edge import spec_hosts
from orchestrator.phases.observe import layout_of, observe
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.endpoints import endpoints
from orchestrator.run import Run, Selection
from orchestrator.services.edge.process import metrics_token
from orchestrator.state.files import write_atomically, writing
from orchestrator.templating import render
from orchestrator.tls.certificates import expires

_CONFIG, _RULES = "prometheus.yml", "rules.yml"
_MARK = "# Written by `s3fleet metrics-config`, which replaces it."
_TENANT_FILE = re.compile(r'_file: "((?:tokens|ca)/[a-z0-9_-]+\.(?:token|pem))"')


@dataclass(frozen=True)
class MetricsConfig(Selection):
    out: Path | None = None


def metrics_config(run: Run, request: MetricsConfig) -> MetricsResult:
    folder = request.out or (run.project.spec.file or run.project.spec.path).with_suffix(".metrics")
    names = run.project.select(request.tenants, also=run.project.spec.unread)
    tenants: dict[str, TenantScraping] = {}
    own_files: dict[str, str] = {}
    faults = Faults()
    for name in names:
        if name in run.project.spec.unread:
            faults.add(name, run.project.spec.bad_files[name])
        with faults.of(name):
            tenant = _scraping(run, name)
            with faults.of(name):
                own_files |= _tenant_files(run, name, tenant)
            # One whose secrets do not open today is still watched, with the files of an earlier run.
            if name not in faults or all((folder / f).is_file() for f in (tenant.ca_file, tenant.token_file)):
                tenants[name] = tenant
    faults.refuse_if_all(names)
    values: Json = {"mark": _MARK, "fleet": run.project.spec.name, "tenants": tenants, "rules": _RULES}
    edge, edge_files = _edge(run)
    values |= {"edge": edge, **_certificates(run, tenants), "backups": _backups(run, tenants)}
    # In this order, a run that is cut short leaves a folder known as ours, and no token that git sees.
    files = {
        _CONFIG: render("prometheus/prometheus.yml.j2", **values),
        _RULES: render("prometheus/rules.yml.j2", **values),
        "tokens/.gitignore": "*\n",
    }
    in_use = {file for tenant in tenants.values() for file in (tenant.ca_file, tenant.token_file)}
    _write(folder, files | own_files | edge_files, in_use.union(edge_files))
    run.reporter.fail(*faults.problems)
    return MetricsResult(tenants, config=str(folder / _CONFIG), rules=str(folder / _RULES))


def _target(endpoint: Endpoint) -> str:
    return endpoint.url.removeprefix("https://")


def _edge(run: Run) -> tuple[dict[str, object] | None, dict[str, str]]:
    """How to scrape it, and the files for that."""
    spec, hosts = run.project.spec.edge, run.connections.inventory.hosts
    if not (spec and (secrets := run.project.vault.load(EDGE))):
        return None, {}
    targets = {host: _target(Endpoint(host, hosts[host].address, spec.port)) for host in spec_hosts(run)}
    files = {f"tokens/{EDGE}.token": metrics_token(secrets), f"ca/{EDGE}.pem": secrets.authority.certificate}
    return {
        "targets": targets,
        "name": OWN_NAME,
        **dict(zip(("token_file", "ca_file"), files, strict=True)),
    }, files


def _certificates(run: Run, names: Collection[str]) -> dict[str, object]:
    """A front or gateway tells when its certificate ends. Without one, today's date is written down."""
    fronts, bare = {}, []
    for name in names:
        if (layout := run.project.lock.get(name)) and layout.caddy_builds:
            found = endpoints(layout, run.connections.inventory)
            fronts[name] = [
                _target(at) for (_, role), at in found.items() if (role == GATEWAY) == bool(layout.gateways)
            ]
        else:
            bare.append(name)
    observation = Observation()
    with suppress(Refusal):  # such as an unknown host key, on a machine that is not meant to have SSH
        observation = observe(run, bare) if bare else observation
    ends = {}
    for name in bare:
        served = (expires(found.certificate or "") for found in observation.members(name).values())
        if end := min(filter(None, served), default=None):
            ends[name] = int((end - WARN_AHEAD).timestamp()), int(end.timestamp())
        else:
            run.reporter.warn(f"No host could say when {name}'s certificate ends, so no rule watches that.")
    return {"fronts": fronts, "certificate_ends": ends}


def _has_front(tenant: Tenant, layout: Layout) -> bool:
    return all(engine_named(layout.engine).needs_front(tenant, build) for build in layout.builds.values())


def _backups(run: Run, tenants: Mapping[str, TenantScraping]) -> dict[str, str]:
    """The front of the node that takes them tells how they fare."""
    targets = {}
    for name in filter(run.project.spec.store_of, tenants):
        layout = run.project.lock.get(name)
        if layout and layout.caddy_builds and _has_front(run.project.spec.tenants[name], layout):
            targets[name] = tenants[name].targets[layout.nodes[0]]
        else:
            run.reporter.warn(f"{name} has no front, so no rule watches its backups; `s3fleet status` does.")
    return targets


def _tenant_files(run: Run, name: str, tenant: TenantScraping) -> dict[str, str]:
    secrets = required_secrets(run.project, name, Observation())
    return {
        tenant.ca_file: client_trust(run, name, secrets),
        tenant.token_file: secrets.kept(engine_named(tenant.engine).metrics_token(secrets.metrics)),
    }


def _scraping(run: Run, name: str) -> TenantScraping:
    layout = run.project.lock.get(name)
    if layout is None:
        required_secrets(run.project, name, Observation())  # without them, no host need be asked
        layout = layout_of(run.project, name, observe(run, [name]))
    if layout is None:
        raise Refusal.at(name, "it has no port yet", f"run `s3fleet deploy -t {name}`", "not-deployed")
    if not layout.platform.machines:
        run.reporter.warn("Pods have names only inside their cluster, so Prometheus must run there.")
    found = endpoints(layout, run.connections.inventory)
    unknown = [host for host in layout.nodes if (host, SERVER) not in found]
    refuse_if(
        Problem(name, f"{host} is not in the inventory", "put it back there", "inventory") for host in unknown
    )
    targets = {host: _target(found[host, SERVER]) for host in layout.nodes}
    return TenantScraping(layout.engine, targets, token_file=f"tokens/{name}.token", ca_file=f"ca/{name}.pem")


def _write(folder: Path, files: dict[str, str], in_use: set[str]) -> None:
    with writing(folder):
        config = folder / _CONFIG
        previous = config.read_text("utf-8-sig", errors="replace") if config.is_file() else ""
        if not previous.startswith(_MARK):
            problem, fix = "it exists, and s3fleet did not write it", "choose another folder with --out"
            taken = [folder / name for name in files if (folder / name).exists()]
            refuse_if(Problem(str(path), problem, fix, "conflict") for path in taken)
        for stale in set(_TENANT_FILE.findall(previous)) - in_use:
            (folder / stale).unlink(missing_ok=True)
    for name, text in files.items():
        write_atomically(folder / name, text.encode(), 0o600 if name.endswith(".token") else 0o644)
