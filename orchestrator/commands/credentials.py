"""`credentials`: what a client needs."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.policies import creates_buckets
from orchestrator.model.results import Credentials, Result
from orchestrator.model.secrets import joined_trust
from orchestrator.phases.certificates import write_ca_bundle
from orchestrator.phases.in_use import as_deployed, publicly
from orchestrator.planning.endpoints import urls
from orchestrator.run import Run


@dataclass(frozen=True)
class GetCredentials:
    tenant: str
    user: str | None = None
    direct: bool = False  # its dedicated port, though it is published


def credentials(run: Run, request: GetCredentials) -> Result[Credentials]:
    name, user = request.tenant, request.user
    run.project.require(name)
    served = as_deployed(run, name)
    layout, secrets = served.layout, served.secrets
    tenant = run.project.spec.tenants.get(name)
    users = [label for label in secrets.users if tenant is None or label in tenant.users]
    if user is not None and user not in users:
        fix = f"its users are {', '.join(users)}" if users else "declare it under `users`, then deploy"
        if tenant and user in tenant.users:
            fix = f"run `s3fleet deploy -t {name}` to create it"
        raise Refusal.at(name, f"it has no user {user}", fix, "not-found")
    endpoint, endpoints = urls(layout, run.connections.inventory)
    if endpoint is None:
        problem = f"{', '.join(layout.hosts)} is not in the inventory"
        raise Refusal.at(name, problem, "put it back there", "inventory")
    if layout.awaits_takeover:
        run.reporter.warn(f"These hold only once `s3fleet deploy -t {name}` has taken {name} over.")
    if secrets.rotating:
        run.reporter.warn(f"A rotation of {name} is unfinished; `s3fleet deploy -t {name}` finishes it.")
    bundle: Path | None = write_ca_bundle(run.project, name, served.trust)
    if not request.direct and (public := publicly(run, name)):
        # With the tenant's own CA, so that the one file serves `endpoints` too.
        endpoint, trust = public
        bundle = (
            write_ca_bundle(run.project, f"{name}.public", joined_trust(trust, served.trust))
            if trust
            else None
        )
    keys = secrets.root if user is None else secrets.users[user]
    found = Credentials(
        endpoint,
        endpoints,
        keys.access_key,
        keys.secret_key,
        served.region,
        ca_bundle=str(bundle) if bundle else None,
        creates_buckets=user is None or bool(tenant and creates_buckets(tenant.users[user])),
        checksums=None if engine_named(layout.engine).capabilities.multipart_checksums else "when_required",
    )
    return Result({name: found})
