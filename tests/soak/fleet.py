"""The fleet that the soak disturbs, its clients, and what must hold of it between rounds."""

import contextlib
import posixpath
import time

from tests import binaries
from tests.lab.load import BUCKET, Load
from tests.lab.project import NODES, distributed, repeating, standalone

LONE_HOST = "pt5"
STORES = {"nas": {"host": "pt3", "path": "/disk4/backups"}}  # on a host that faults strike too
# Of each pair, one host serves the tenant and the other stands by to replace it.
TWINS = {"minio": {"pt1", "pt6"}, "garage": {"pt7", "pt8"}}
# Tenants that come with two pools, lose the first, and go.
POOLS = {
    "minio-mover": {
        "old": (["pt1", "pt2", "pt3"], "/disk3/data"),
        "new": (["pt3", "pt4", "pt5"], "/disk4/data"),
    },
    "garage-mover": {
        "old": (["pt1", "pt2", "pt3"], "/disk3/data"),
        "new": (["pt4", "pt5", "pt6"], "/disk4/data"),
    },
}


def access():
    return {"buckets": {BUCKET: {}}, "users": {name: {"read_write": [BUCKET]} for name in ("app", "spare")}}


def garage():
    return {"engine": "garage", "binary": {"path": str(binaries.garage())}}


def tenants():
    saved = {"backup": {"to": "nas", "every": "28d"}}
    sealed = {"size": "900MiB", "encryption": True}
    return {
        "minio": distributed(NODES, "/disk1/data", gateway={"hosts": LONE_HOST}, **access(), **saved),
        "garage": distributed(["pt2", "pt3", "pt7"], "/disk2/data", **garage(), **access(), **saved),
        "solo": standalone(LONE_HOST, "/disk3/data", **access(), **saved),
        "solo-ext4": standalone(LONE_HOST, "/data", **access()),  # only a bystander; the others have XFS
        "sized": standalone(LONE_HOST, "/disk1/data", **sealed, **access()),
        "sized-garage": distributed(["pt2", "pt4", "pt5"], "/disk4/data", **sealed, **garage(), **access()),
    }


def drives_of(project, tenant):
    """Pairs of a host and a mount point."""
    spec = project.tenants.get(tenant, {"hosts": LONE_HOST, "drives": "/disk3/data"})
    pools = POOLS[tenant].values() if tenant in POOLS else [(spec["hosts"], spec["drives"])]
    return [
        (host, posixpath.dirname(drives))
        for hosts, drives in pools
        for host in ([hosts] if isinstance(hosts, str) else hosts)
    ]


def hosts_of(project, tenant):
    return list(dict.fromkeys(host for host, _ in drives_of(project, tenant)))


def standby(project, tenant):
    (host,) = TWINS[tenant] - set(hosts_of(project, tenant))
    return host


class Clients:
    """One per tenant, writing and reading without a break."""

    def __init__(self, project):
        self._project, self._active, self._checked = project, {}, {}
        self.loads, self.lost = [], set()

    @contextlib.contextmanager
    def of(self, name):
        keys = self._project.credentials(name, "--user", "app")
        load = self._active[name] = Load.failing_over(keys, connect_timeout=2, read_timeout=8).fill(3)
        self.loads.append(load)
        try:
            with repeating(load.write_and_read, pause=0.8):
                yield load
        finally:
            del self._active[name]

    @contextlib.contextmanager
    def running(self):
        with contextlib.ExitStack() as stack:
            for name in self._project.tenants:
                stack.enter_context(self.of(name))
            yield

    @contextlib.contextmanager
    def hurrying(self):
        """With no pause between writes, so that a fault finds some that were only just acknowledged."""
        with contextlib.ExitStack() as stack:
            for load in list(self._active.values()):
                stack.enter_context(repeating(load.write, pause=0.02))
            time.sleep(0.3)
            yield

    def check(self, everything=False):
        """Reads back what was acknowledged since the last check."""
        for name, load in list(self._active.items()):
            first = 0 if everything else self._checked.get(load, 0)
            keys = load.acknowledged[first:]
            self._checked[load] = first + len(keys)
            lost = set(load.unreadable(keys)) - self.lost
            self.lost |= lost
            assert not lost, f"{name} lost {sorted(lost)}: {load.failures[-1]}"


def processes(project):
    """Every unit's main process, by host and unit."""
    script = f"systemctl show -p Id -p MainPID --value 's3fleet-{project.name}.*.service'"
    found = {}
    for host, text in project.everywhere(script).items():
        for block in filter(None, text.split("\n\n")):
            pid, unit = sorted(block.split())
            if ".backup@" not in unit:
                found[host, unit.split(".")[1], unit] = pid
    return found
