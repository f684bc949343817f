"""`render`: each tenant's files, for review. Connects to nothing, and needs no passphrase."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from orchestrator.model.build import Build
from orchestrator.model.generation import Instance
from orchestrator.model.secrets import Authority, Keys, TenantSecrets
from orchestrator.planning.render import UNIT, render_tenant
from orchestrator.state.files import require_folder, write_atomically
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.validate import draft_layouts

_NO_KEYS = Keys("", "")
_NO_SECRETS = TenantSecrets("", 0, "", _NO_KEYS, _NO_KEYS, Authority("", ""), "")
_TRUST = "The tenant's CA certificate goes here.\n"


def render(fleet: Fleet, out: Path) -> None:
    require_folder(out)
    for name, layout in draft_layouts(fleet).items():
        tenant, locked, paths = fleet.spec.tenants[name], fleet.lock.get(name), fleet.paths(name)
        if locked is None:
            fleet.reporter.warn(
                "Ports and placement of tenants not yet locked are drafts; `s3fleet lock` fixes them."
            )
        pins = list(locked.builds.values()) if locked and locked.binary == tenant.binary else []
        instance = Instance(
            tenant,
            replace(layout, id=layout.id or "ID"),
            paths,
            _NO_SECRETS,
            addresses={host: fleet.inventory.hosts[host].address for host in layout.hosts},
            builds=dict.fromkeys(layout.nodes, pins[0] if pins else Build("SHA256", "")),
        )
        written = []
        for (host, role), generation in render_tenant(instance, _TRUST).items():
            for file, text in generation.shown.items():
                path = (
                    out / name / quote(host, safe=":") / role / (paths.unit(role) if file == UNIT else file)
                )
                write_atomically(path, re.sub(r"<secret \w+>", "<secret>", text).encode(), 0o644)
                written.append(str(path))
        fleet.outcome.tenant(name)["files"] = sorted(written)
