"""What a tenant's manifests are to say once a command has run."""

from collections.abc import Mapping

from orchestrator.model.errors import Refusal
from orchestrator.model.layout import Layout, release_order
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Record
from orchestrator.model.secrets import TenantSecrets
from orchestrator.planning.stored_data import bound_variables


def newest_release(name: str, observation: Observation) -> str | None:
    releases = (installed.newest_release for installed in observation.installed(name).values())
    return max(filter(None, releases), key=release_order, default=None)


def fallback(name: str, observation: Observation) -> Mapping[str, str]:
    """Each node's server generation from before the change in progress, or the one that a rollback is after.

    A node's own `verified` cannot say: a run may end when only some nodes have recorded its success.
    """
    servers = [(found, found.server) for found in observation.members(name).values() if found.server]
    for found, server in servers:
        if found.fallback and server.verified not in (None, server.active):
            return found.fallback
    return {found.host: server.verified for found, server in servers if server.verified}


def record_for(
    name: str, layout: Layout, observation: Observation, secrets: TenantSecrets | None = None
) -> Record:
    """Without `secrets`, the hosts keep the newest that they were given."""
    newest, members = observation.newest(name), observation.members(name).values()
    given = [(found.secrets_serial, found.secrets_edition) for found in observation.installed(name).values()]
    serial, edition = (secrets.serial, secrets.edition) if secrets else max(given, default=(1, ""))
    epoch = max((found.epoch for found in observation.installed(name).values()), default=0)
    releases = [newest_release(name, observation), *(build.release for build in layout.builds.values())]
    return Record(
        layout=layout,
        epoch=epoch if newest and (newest.layout, newest.epoch) == (layout, epoch) else epoch + 1,
        secrets_serial=serial,
        secrets_edition=edition,
        newest_release=max(filter(None, releases), key=release_order, default=None),
        fallback=fallback(name, observation),
        exposures=tuple(sorted({each for found in members for each in found.exposures})),
        superseded=tuple(sorted({each for found in members for each in found.superseded})),
        data_variables=bound_variables(name, observation),
        since=min(filter(None, (found.since for found in members)), default=None),
    )


def standing_record(name: str, observation: Observation) -> Record:
    """For a command that leaves the layout as the hosts have it."""
    newest = observation.newest(name)
    if newest is None:
        raise Refusal.at(name, "it is not deployed", f"run `s3fleet deploy -t {name}`", "not-deployed")
    if newest.layout.awaits_takeover:  # the old unit may be what serves
        fix = f"finish it with `s3fleet deploy -t {name}`, or call it off with `s3fleet destroy {name}`"
        raise Refusal.at(name, "its takeover was cut short", fix, "wrong-state")
    return record_for(name, newest.layout, observation)
