"""`metrics-config`: a folder that Prometheus can run from, wherever it is copied."""

import re
from pathlib import Path

from orchestrator.engines import engine_named
from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.events import Json
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.phases.certificates import client_trust
from orchestrator.phases.endpoints import endpoints
from orchestrator.phases.observe import layout_of, survey
from orchestrator.phases.secrets import required_secrets
from orchestrator.run import Fleet
from orchestrator.state.files import write_atomically, writing
from orchestrator.templating import render

_CONFIG, _RULES = "prometheus.yml", "rules.yml"
_MARK = "# Written by `s3fleet metrics-config`, which replaces it."
_FILE_KEYS = ("ca_file", "token_file")
_TENANT_FILE = re.compile(r'_file: "((?:tokens|ca)/[a-z0-9-]+\.(?:token|pem))"')


def metrics_config(fleet: Fleet, out: Path | None) -> None:
    folder = out or fleet.options.file.with_suffix(".metrics")
    names = fleet.select()
    tenants: dict[str, Json] = {}
    own_files: dict[str, str] = {}
    faults = Faults()
    for name in names:
        with faults.of(name):
            tenant = _scraping(fleet, name)
            with faults.of(name):
                own_files |= _tenant_files(fleet, name, tenant)
            # One whose secrets do not open today is still watched, with the files of an earlier run.
            if name not in faults or all((folder / tenant[key]).is_file() for key in _FILE_KEYS):
                tenants[name] = tenant
    faults.refuse_if_all(names)
    values = {"mark": _MARK, "fleet": fleet.spec.name, "tenants": tenants, "rules": _RULES}
    # In this order, a run that is cut short leaves a folder known as ours, and no token that git sees.
    files = {
        _CONFIG: render("prometheus/prometheus.yml.j2", **values),
        _RULES: render("prometheus/rules.yml.j2", **values),
        "tokens/.gitignore": "*\n",
    }
    in_use = {tenant[key] for tenant in tenants.values() for key in _FILE_KEYS}
    _write(folder, files | own_files, in_use)
    fleet.outcome.fail(*faults.problems)
    fleet.outcome.tenants.update(tenants)
    fleet.outcome.extra.update(config=str(folder / _CONFIG), rules=str(folder / _RULES))


def _tenant_files(fleet: Fleet, name: str, tenant: Json) -> dict[str, str]:
    secrets = required_secrets(fleet, name, Observation())
    return {
        tenant["ca_file"]: client_trust(fleet, name, secrets),
        tenant["token_file"]: engine_named(tenant["engine"]).metrics_token(secrets.metrics),
    }


def _scraping(fleet: Fleet, name: str) -> Json:
    layout = fleet.lock.get(name)
    if layout is None:
        required_secrets(fleet, name, Observation())  # without them, no host need be asked
        layout = layout_of(fleet, name, survey(fleet, [name]))
    if layout is None:
        raise Refusal(Problem(name, "it has no port yet", f"run `s3fleet deploy -t {name}`", "not-deployed"))
    if layout.cluster:
        fleet.reporter.warn("Pods have names only inside their cluster, so Prometheus must run there.")
    found = endpoints(layout, fleet.inventory)
    unknown = [host for host in layout.nodes if (host, SERVER) not in found]
    refuse_if(
        [
            Problem(name, f"{host} is not in the inventory", "put it back there", "inventory")
            for host in unknown
        ]
    )
    return {
        "engine": layout.engine,
        "targets": {host: found[host, SERVER].url.removeprefix("https://") for host in layout.nodes},
        "token_file": f"tokens/{name}.token",
        "ca_file": f"ca/{name}.pem",
    }


def _write(folder: Path, files: dict[str, str], in_use: set[str]) -> None:
    with writing(folder):
        config = folder / _CONFIG
        previous = config.read_text("utf-8-sig", errors="replace") if config.is_file() else ""
        if not previous.startswith(_MARK):
            fix = "choose another folder with --out"
            taken = [folder / name for name in files if (folder / name).exists()]
            refuse_if(
                [
                    Problem(str(path), "it exists, and s3fleet did not write it", fix, "conflict")
                    for path in taken
                ]
            )
        for stale in set(_TENANT_FILE.findall(previous)) - in_use:
            (folder / stale).unlink(missing_ok=True)
    for name, text in files.items():
        write_atomically(folder / name, text.encode(), 0o600 if name.endswith(".token") else 0o644)
