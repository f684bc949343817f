"""MinIO's health endpoints and admin API."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from orchestrator.engines.minio.admin import (
    bucket_settings,
    buckets,
    drive_files,
    events,
    heal,
    listed_objects,
    moved_objects,
    pools,
    spares,
    stale_headers,
    uploads,
    users,
)
from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT, call, drives_in, server_info
from orchestrator.model.health import DriveReport, Move, ServerReport, Service
from orchestrator.model.provisioning import BucketStep, Provisioned, ProvisioningPlan, user_title
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.s3.client import Client

# The server gives its peers ten seconds before it answers without them.
_HEALTH_TIMEOUT = 12.0


class _PathKeys:
    heal_version = staticmethod(heal.heal_version)
    draw_attention = staticmethod(heal.draw_attention)
    heal_name = staticmethod(heal.heal_name)
    heal_configuration = staticmethod(heal.heal_configuration)
    set_again = staticmethod(stale_headers.set_again)
    settings_name = staticmethod(bucket_settings.settings_name)
    read_settings = staticmethod(bucket_settings.read_from_drives)
    load_settings = staticmethod(bucket_settings.load)
    settings_not_loaded = staticmethod(bucket_settings.not_loaded)
    halt = staticmethod(pools.halt)
    tags_guard = staticmethod(moved_objects.tags_guard)
    rewrites_in_place = staticmethod(moved_objects.rewrites_in_place)
    is_plain = staticmethod(moved_objects.is_plain)
    put_back = staticmethod(moved_objects.put_back)
    tags_guard_identities = staticmethod(moved_objects.tags_guard_identities)
    touch = staticmethod(moved_objects.touch)
    expiry_rules = staticmethod(listed_objects.expiry_rules)
    buckets = staticmethod(listed_objects.buckets)
    list_names = staticmethod(listed_objects.list_names)
    read_folder = staticmethod(drive_files.read_folder)
    listen = staticmethod(events.listen)
    unfinished_uploads = staticmethod(uploads.unfinished)
    unproved = staticmethod(pools.unproved)
    save_spare = staticmethod(spares.save)
    restore_spare = staticmethod(spares.restore)
    discard_spare = staticmethod(spares.discard)
    delete_again = staticmethod(spares.delete_again)
    mark = staticmethod(pools.mark)


class MinioAdmin:
    path_keys = _PathKeys()

    def assemble(self, client: Client) -> None:
        """Nodes find each other, and take the root keys from their environment."""

    def service(self, client: Client) -> Service:
        # `live` and `ready` answer 200 on a node that can serve nothing, so they are never asked.
        if _healthy(client, "cluster"):
            return "read-write"
        return "read-only" if _healthy(client, "cluster/read") else "offline"

    def safe_to_stop(self, client: Client) -> bool:
        return _healthy(client, "cluster", maintenance="true")

    def unseen_drives(self, client: Client, drive_count: int) -> list[DriveReport]:
        with client.attempt("drive check"):
            return [_drive_report({"endpoint": name}) for name in heal.unseen_drives(client, drive_count)]

    def heal(self, client: Client, progress: Callable[[str], None]) -> None:
        with client.attempt("heal"):
            heal.heal(client, lambda count: progress(f"{count} objects checked"))

    catch_up = heal

    def report(self, client: Client) -> ServerReport:
        with client.attempt():
            return parse_report(server_info(client))

    def drive_report(self, client: Client) -> ServerReport:
        # For `info`, each node calls every other anew, and gives a dead one 5 s.
        with client.attempt():
            return parse_report({"servers": [{"drives": call(client, "GET", "storageinfo", {})["Disks"]}]})

    def follow_drain(self, client: Client, index: int) -> Move:
        return self.drains(client)[index]

    drains = staticmethod(pools.drains)
    start_drain = staticmethod(pools.start_drain)
    rebalancing = staticmethod(pools.rebalancing)
    end_rebalance = staticmethod(pools.end_rebalance)
    start_rebalance = staticmethod(pools.start_rebalance)

    def read_provisioned(self, client: Client, tenant: Tenant, secrets: TenantSecrets) -> Provisioned:
        live = {}
        for name in tenant.buckets:
            with client.attempt(f"bucket {name}", ADMIN_TIMEOUT):
                if bucket := buckets.read(client, name):
                    live[name] = bucket
        with client.attempt("users", ADMIN_TIMEOUT):
            current, retired = users.read(client, tenant, secrets)
        with client.attempt("undeclared buckets", ADMIN_TIMEOUT):
            undeclared = buckets.read_undeclared(client, tenant.buckets)
        return Provisioned(live, current, retired, undeclared, self.warnings(client))

    def access_keys(self, client: Client) -> set[str]:
        with client.attempt("users", ADMIN_TIMEOUT):
            return users.access_keys(client)

    def warnings(self, client: Client) -> tuple[str, ...]:
        with client.attempt("policies", ADMIN_TIMEOUT):
            return users.policy_warnings(client)

    def provision(self, client: Client, plan: ProvisioningPlan, secrets: TenantSecrets) -> None:
        for step in plan.steps:
            if isinstance(step, BucketStep):
                with client.attempt(f"bucket {step.bucket}", ADMIN_TIMEOUT):
                    buckets.apply(client, step)
            else:
                with client.attempt(user_title(step.label), ADMIN_TIMEOUT):
                    users.apply(client, step, secrets)


def _healthy(client: Client, check: str, **query: str) -> bool:
    with client.attempt(timeout=_HEALTH_TIMEOUT):
        reply = client.request("GET", f"/minio/health/{check}", query, signed=False)
    if reply.status not in (200, 412, 503):
        raise reply.error().during("health check")
    return reply.status == 200


def parse_report(info: Any) -> ServerReport:
    drives = sorted(map(_drive_report, drives_in(info)), key=lambda drive: (drive.address or "", drive.path))
    return ServerReport(
        tuple(drives),
        stored_bytes=info.get("usage", {}).get("size", 0),
        objects=info.get("objects", {}).get("count", 0),
        deployment_id=info.get("deploymentID"),
    )


def _drive_report(drive: Any) -> DriveReport:
    # An offline drive has no `path`, so the endpoint is the only name that is always there.
    address, path = None, drive["endpoint"]
    if not path.startswith("/"):
        url = urlsplit(path)
        address, path = url.hostname, unquote(url.path)
    return DriveReport(
        address,
        path,
        "offline" if drive.get("state") != "ok" else "healing" if drive.get("healing") else "ok",
        used_bytes=drive.get("usedspace", 0),
        total_bytes=drive.get("totalspace", 0),
    )
