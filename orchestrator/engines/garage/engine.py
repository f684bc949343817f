"""Garage: whole copies on three hosts, with a front on each node for HTTPS."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from orchestrator.engines.garage import rules
from orchestrator.engines.garage.front import HEALTH_PATH, fronted
from orchestrator.engines.garage.keys import admin_token, metrics_token, node_id, node_key, rpc_secret
from orchestrator.engines.garage.rules import COPIES, RPC
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.generation import FOLDER, Instance, Process
from orchestrator.model.inventory import url_host
from orchestrator.model.layout import Build, Layout, Sizes, release_order
from orchestrator.model.paths import SERVER
from orchestrator.model.results import Tolerance
from orchestrator.model.spec import EnvValue, Tenant
from orchestrator.templating import render

if TYPE_CHECKING:
    from orchestrator.engines.admin import Admin, Identities, Recovery
    from orchestrator.s3.client import Client


class Garage:
    conda_package = "garage"
    executable = "garage"
    format_file = "meta/deployment.json"
    health_path = liveness_path = write_health_path = HEALTH_PATH
    own_paths = "_garage", r"health|metrics|room|v\d+"
    idle_memory, idle_bytes = 64 * 1024**2, 5 * 1024**2
    peer_ports: tuple[str, ...] = (RPC,)
    data_variables: tuple[str, ...] = ()
    key_variable: str | None = None
    sync_variable: str | None = None
    capabilities = Capabilities(
        encryption=False,
        versioning=False,
        object_lock=False,
        policies=False,
        tags=False,
        console=False,
        storage_classes=False,
        multipart_checksums=False,
        containers=False,
        parity=False,
        prompt_quotas=True,
        reusable_access_keys=False,
        several_domains=False,
        bucket_settings=("cors", "lifecycle"),
    )

    def admin(self, layout: Layout, nodes: Mapping[str, "Client"]) -> "Admin":
        from orchestrator.engines.garage.admin.admin import GarageAdmin

        return GarageAdmin(layout, nodes)

    def identities(self) -> "Identities":
        from orchestrator.engines.garage.admin import identities

        return identities

    def recovery(self) -> "Recovery":
        from orchestrator.engines.garage.admin import recovery

        return recovery

    def adoption(self) -> None:
        return None

    check = staticmethod(rules.check)
    layout_fault = staticmethod(rules.layout_fault)
    metrics_token = staticmethod(metrics_token)

    def set_size(self, tenant: Tenant, hosts: int, drives: int) -> int | None:
        """Copies are sets in which all but one drive is parity."""
        return COPIES if tenant.topology == "distributed" else 1

    def default_parity(self, set_size: int) -> int:
        return set_size - 1

    most_parity = default_parity

    def tolerance(self, layout: Layout, lost: Collection[tuple[str, str]] = ()) -> Tolerance:
        # Reads need two of an object's three hosts as writes do, and any two hosts may share an object.
        spare = max(layout.parity // 2 - len({host for host, _ in lost}), -1)
        return Tolerance(spare, spare)

    def usable_bytes(self, layout: Layout, sizes: Sizes) -> int:
        """No host holds two copies, so one that is far larger than the rest cannot be filled."""
        copies = layout.parity + 1
        by_host = [[sizes[key] for d in layout.slots(h) if (key := (h, d)) in sizes] for h in layout.nodes]
        hosts = sorted((min(drives) * len(drives) for drives in by_host if drives), reverse=True)
        if len(hosts) < copies:  # part of a tenant, such as one pool: its share
            return sum(hosts) // copies
        return min(sum(hosts[full:]) // (copies - full) for full in range(copies))

    def build_fault(self, build: Build) -> str | None:
        if build.product not in (None, "garage"):
            return f"this is {build.product}, not Garage"
        if build.release and release_order(build.release) < [2]:
            return "releases before 2.0 lack the admin API that s3fleet uses"
        return None

    def has_known_holes(self, build: Build) -> bool:
        return False

    def needs_front(self, tenant: Tenant, build: Build) -> bool:
        return True

    def advisory(self, build: Build) -> str | None:
        return None

    def processes(self, instance: Instance, host: str, trust: str) -> list[Process]:
        layout, secrets, build = instance.layout, instance.secrets, instance.builds[host]
        drives = tuple(instance.paths.root + directory for directory in layout.slots(host))
        # A new release may not speak the old one's protocol, and the binary does not say.
        lockstep = {
            "binary": build.sha256,
            "root keys": secrets.mask_keys(secrets.root),
            "port": str(layout.ports["s3"]),
        }
        addresses = ", ".join(instance.addresses[node] for node in layout.nodes)
        program = instance.paths.program(build.sha256, self.executable)
        process = Process(
            role=SERVER,
            command=(program, "-c", f"{FOLDER}/garage.toml", "server"),
            check=(program, "--version"),
            stop_seconds=20,
            ports=(layout.ports["s3"], layout.ports[RPC]),
            env=_environment(instance, host),
            required_env=("GARAGE_RPC_SECRET", "GARAGE_ADMIN_TOKEN", "S3FLEET_NODE_KEY"),
            files={"garage.toml": _server_config(instance, host, drives)},
            directories=drives,
            build=build,
            limited=True,
            lockstep={"region": instance.tenant.region, **lockstep},
            anchors={**lockstep, "pools or addresses": addresses},
        )
        return [fronted(instance, host, process, _peers(instance, host))]

    def container(self, instance: Instance, trust: str) -> Process:
        raise AssertionError("`check` refuses the cloud-scale topology")


def _environment(instance: Instance, host: str) -> dict[str, EnvValue]:
    secrets = instance.secrets
    hidden = {
        "GARAGE_ADMIN_TOKEN": admin_token(secrets.root),
        "GARAGE_METRICS_TOKEN": secrets.kept(metrics_token(secrets.metrics)),
        "GARAGE_RPC_SECRET": rpc_secret(secrets),
        "S3FLEET_NODE_KEY": node_key(secrets, host),
    }
    # At its usual level it logs each request's URL, presigned ones too.
    env = {"RUST_LOG": EnvValue("warn"), "NO_COLOR": EnvValue("1"), **instance.tenant.env}
    return dict(sorted((env | {name: EnvValue(text, secret=True) for name, text in hidden.items()}).items()))


def _server_config(instance: Instance, host: str, drives: tuple[str, ...]) -> str:
    layout, port = instance.layout, instance.layout.ports[RPC]
    alone = layout.topology == "standalone"
    everywhere = "[::]" if any(":" in instance.addresses[node] for node in layout.nodes) else "0.0.0.0"
    return render(
        "garage/templates/garage.toml.j2",
        drives=drives,
        copies=layout.parity + 1,
        region=instance.tenant.region,
        domain=next(iter(instance.domains), None),
        rpc_listen=f"{'127.0.0.1' if alone else everywhere}:{port}",
        rpc_address=f"{'127.0.0.1' if alone else url_host(instance.addresses[host])}:{port}",
        peers=_peers(instance, host),
    )


def _peers(instance: Instance, host: str) -> list[str]:
    return [
        f"{node_id(instance.secrets, node)}@{url_host(instance.addresses[node])}:{instance.layout.ports[RPC]}"
        for node in instance.layout.nodes
        if node != host
    ]
