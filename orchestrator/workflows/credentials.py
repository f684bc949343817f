"""`credentials`: what a client needs. It asks the hosts only when local state cannot say."""

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.observation import Observation
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.certificates import client_trust, write_ca_bundle
from orchestrator.workflows.steps.endpoints import urls
from orchestrator.workflows.steps.secrets import required_secrets
from orchestrator.workflows.steps.survey import layout_of, survey


def credentials(fleet: Fleet, name: str, user: str | None) -> None:
    fleet.require(name)
    secrets = required_secrets(fleet, name, Observation())
    layout = fleet.lock.get(name)
    if (
        layout is None or layout.awaits_takeover or secrets.previous_root
    ):  # then only the hosts know what is in use
        observation = survey(fleet, [name])
        layout, secrets = layout_of(fleet, name, observation), required_secrets(fleet, name, observation)
    if layout is None:
        raise Refusal(Problem(name, "it has no port yet", f"run `s3fleet deploy -t {name}`"))
    tenant = fleet.spec.tenants.get(name)
    users = [label for label in secrets.users if tenant is None or label in tenant.users]
    if user is not None and user not in users:
        fix = f"its users are {', '.join(users)}" if users else "declare it under `users`, then deploy"
        if tenant and user in tenant.users:
            fix = f"run `s3fleet deploy -t {name}` to create it"
        raise Refusal(Problem(name, f"it has no user {user}", fix))
    where = urls(layout, fleet.inventory)
    if where["endpoint"] is None:
        raise Refusal(
            Problem(name, f"{', '.join(layout.hosts)} is not in the inventory", "put it back there")
        )
    if layout.awaits_takeover:
        fleet.reporter.warn(f"These hold only once `s3fleet deploy -t {name}` has taken {name} over.")
    if secrets.rotating:
        fleet.reporter.warn(f"A rotation of {name} is unfinished; `s3fleet deploy -t {name}` finishes it.")
    keys = secrets.root if user is None else secrets.users[user]
    fleet.outcome.tenants[name] = {
        **where,
        "access_key": keys.access_key,
        "secret_key": keys.secret_key,
        "region": tenant.region if tenant else "us-east-1",
        "ca_bundle": str(write_ca_bundle(fleet, name, client_trust(fleet, name, secrets))),
    }
    if not engine_named(layout.engine).capabilities.multipart_checksums:
        fleet.outcome.tenants[name]["checksums"] = "when_required"
