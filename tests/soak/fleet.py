"""The fleets that the soak disturbs on the lab's hosts."""

import contextlib
import posixpath
from urllib.parse import urlsplit

from tests import backups, binaries
from tests.edge import DOMAIN, resolving
from tests.lab.load import BUCKET
from tests.lab.project import NODES, LabProject, distributed, standalone
from tests.soak.impostor import FORMS, Door

LONE_HOST = "pt5"
EDGE_HOSTS = ["pt5", "pt6"]
STORE_HOST, STORE_DRIVE = "pt3", "/disk4"
BYSTANDER = "bystander"
# Of each pair, one host serves the tenant and the other stands by to replace it.
TWINS = {"minio": {"pt1", "pt6"}, "garage": {"pt7", "pt8"}}
# The tenants that share a fleet. Any other is a guest, which comes and goes within one round.
FLEETS = [{"minio"}, {"garage"}, {"solo", "sized"}, {"sized-garage"}, {"published", "published-garage"}]


def access():
    return {"buckets": {BUCKET: {}}, "users": {name: {"read_write": [BUCKET]} for name in ("app", "spare")}}


def _pools(new_hosts, **more):
    pools = {
        "old": {"hosts": ["pt1", "pt2", "pt3"], "drives": "/disk3/data"},
        "new": {"hosts": new_hosts, "drives": "/disk4/data"},
    }
    return {"topology": "distributed", "pools": pools, **more}


def spec_of(tenant):
    garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
    saved = {"backup": {"to": "nas", "every": "28d"}}
    sealed = {"size": "900MiB", "encryption": True}
    specs = {
        BYSTANDER: standalone("pt3", "/data"),  # on ext4; the others have XFS
        "minio": distributed(NODES, "/disk1/data", gateway={"hosts": LONE_HOST}, **saved),
        "garage": distributed(["pt2", "pt3", "pt7"], "/disk2/data", **garage, **saved),
        "solo": standalone(LONE_HOST, "/disk3/data", **saved),
        "sized": standalone(LONE_HOST, "/disk1/data", **sealed, **saved),
        "sized-garage": distributed(["pt2", "pt3", "pt5"], "/disk2/data", **sealed, **garage),
        "published": standalone("pt2", "/disk1/data", publish=True, audit=True),
        "published-garage": distributed(["pt2", "pt3", "pt5"], "/disk2/data", publish=True, **garage),
        "solo-guest": standalone(LONE_HOST, "/disk3/data"),
        "minio-guest": distributed(NODES, "/disk3/data"),
        "garage-guest": distributed(NODES[:3], "/disk3/data", **garage),
        "minio-pools": _pools(["pt3", "pt4", "pt5"]),
        "versioned-pools": _pools(["pt3", "pt4", "pt5"], buckets={BUCKET: {"versioning": True}}),
        "garage-pools": _pools(["pt4", "pt5", "pt6"], **garage),
    }
    return access() | specs[tenant]


def _drives_in(spec):
    return [
        (host, posixpath.dirname(pool["drives"]))
        for pool in spec.get("pools", {"main": spec}).values()
        for host in ([pool["hosts"]] if isinstance(pool["hosts"], str) else pool["hosts"])
    ]


class HostFleet(LabProject):
    apart = True
    wrong_secret_forms = FORMS
    checksum_validation = "when_supported"  # boto3's default

    def __init__(self, lab, folder, tenants):
        super().__init__(lab, folder, "soak", ports="9500-9599")
        self.use_spares()
        store = {"host": STORE_HOST, "path": f"{STORE_DRIVE}/backups"}
        self.spec |= {"tools": backups.tools(), "backup_stores": {"nas": store}}
        self.tenants.update({name: spec_of(name) for name in (*tenants, BYSTANDER)})
        if any(spec.get("publish") for spec in self.tenants.values()):
            self.spec["edge"] = {"hosts": EDGE_HOSTS, "domain": DOMAIN}
        self._leaving = contextlib.ExitStack()

    def __enter__(self):
        self._leaving.enter_context(resolving(*map(self.lab.address, EDGE_HOSTS)))
        return self

    def __exit__(self, *_):
        self._leaving.close()
        self.wipe(*self.lab.every_host)
        self.lab.ssh(STORE_HOST, f"rm -rf {STORE_DRIVE}/backups; sync -f {STORE_DRIVE}")

    def drives_of(self, tenant):
        """Pairs of a host and a mount point. A guest has them before it is deployed."""
        return _drives_in(self.tenants.get(tenant) or spec_of(tenant))

    def hosts_of(self, tenant):
        return list(dict.fromkeys(host for host, _ in self.drives_of(tenant)))

    def standby(self, tenant):
        (host,) = TWINS[tenant] - set(self.hosts_of(tenant))
        return host

    def choose_victims(self, operation, tenant, chance):
        """The host that a round's faults strike, and the one that joins it in those on two hosts."""
        own, edge = self.hosts_of(tenant), EDGE_HOSTS if "edge" in self.spec else []
        first = chance.choice(own)
        if operation == "replace_host":
            first = self.standby(tenant)
        elif operation == "edge_maintenance" or (edge and chance.random() < 0.6):
            first = chance.choice(edge)
        gateways = [LONE_HOST for spec in self.tenants.values() if "gateway" in spec]
        in_use = {host for name in self.tenants for host in self.hosts_of(name)}
        self.hosts = sorted({first, *own, *edge, *gateways, *in_use})
        others = [host for host in own if host != first] or [host for host in self.hosts if host != first]
        is_backup = operation == "back_up_and_restore" and first != STORE_HOST
        return first, STORE_HOST if is_backup else chance.choice(others)

    def edge_doors(self, tenant):
        return {Door(self.lab.address(host), 443, f"{tenant}.{DOMAIN}") for host in EDGE_HOSTS}

    def doors(self, tenant, keys):
        """With the hosts that may join it, so that those are tried from their first moment."""
        spec, port = spec_of(tenant), urlsplit(keys["endpoints"][0]).port
        hosts = {*(host for host, _ in _drives_in(spec)), *TWINS.get(tenant, ())}
        nodes, main = {Door(self.lab.address(host), port) for host in hosts}, urlsplit(keys["endpoint"])
        return nodes | (self.edge_doors(tenant) if spec.get("publish") else {Door(main.hostname, main.port)})

    def environments(self, tenant):
        return {host: self.environment(tenant, host) for host in self.hosts_of(tenant)}

    def servers(self):
        """Every unit's main process, by host, tenant and unit."""
        script = f"systemctl show -p Id -p MainPID --value 's3fleet-{self.name}.*.service'"
        found = {}
        for host, text in self.everywhere(script).items():
            for block in filter(None, text.split("\n\n")):
                pid, unit = sorted(block.split())
                if ".backup@" not in unit:
                    found[host, unit.split(".")[1], unit] = pid
        return found

    def evidence(self):
        script = f"journalctl --no-pager -n 40 -u 's3fleet-{self.name}.*' | cut -c1-240"
        return "\n\n".join(self.everywhere(script, check=False).values())
