"""`credentials`: what a client needs."""

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.policies import creates_buckets
from orchestrator.phases.certificates import write_ca_bundle
from orchestrator.phases.endpoints import urls
from orchestrator.phases.in_use import as_deployed
from orchestrator.run import Fleet


def credentials(fleet: Fleet, name: str, user: str | None) -> None:
    fleet.require(name)
    served = as_deployed(fleet, name)
    layout, secrets = served.layout, served.secrets
    tenant = fleet.spec.tenants.get(name)
    users = [label for label in secrets.users if tenant is None or label in tenant.users]
    if user is not None and user not in users:
        fix = f"its users are {', '.join(users)}" if users else "declare it under `users`, then deploy"
        if tenant and user in tenant.users:
            fix = f"run `s3fleet deploy -t {name}` to create it"
        raise Refusal(Problem(name, f"it has no user {user}", fix, "not-found"))
    where = urls(layout, fleet.inventory)
    if where["endpoint"] is None:
        problem = f"{', '.join(layout.hosts)} is not in the inventory"
        raise Refusal(Problem(name, problem, "put it back there", "inventory"))
    if layout.awaits_takeover:
        fleet.reporter.warn(f"These hold only once `s3fleet deploy -t {name}` has taken {name} over.")
    if secrets.rotating:
        fleet.reporter.warn(f"A rotation of {name} is unfinished; `s3fleet deploy -t {name}` finishes it.")
    keys = secrets.root if user is None else secrets.users[user]
    fleet.outcome.tenants[name] = {
        **where,
        "access_key": keys.access_key,
        "secret_key": keys.secret_key,
        "region": served.region,
        "ca_bundle": str(write_ca_bundle(fleet, name, served.trust)),
        "creates_buckets": user is None or bool(tenant and creates_buckets(tenant.users[user])),
    }
    if not engine_named(layout.engine).capabilities.multipart_checksums:
        fleet.outcome.tenants[name]["checksums"] = "when_required"
