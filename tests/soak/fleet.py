"""The fleet that the soak disturbs, its clients, and what must hold of it between rounds."""

import contextlib
import time

from tests import binaries
from tests.lab.load import BUCKET, Load
from tests.lab.project import NODES, distributed, repeating, standalone

LONE_HOST = "pt5"
DRIVES = {"minio": "/disk1", "garage": "/disk2", "solo": "/disk3", "guest": "/disk3"}
# Of each pair, one host serves the tenant and the other stands by to replace it.
TWINS = {"minio": {"pt1", "pt6"}, "garage": {"pt7", "pt8"}}
# XFS commits within 30 s. What a standalone tenant wrote since then is beyond what it tolerates.
UNSYNCED_SECONDS = 35


def tenants():
    def access():
        return {
            "buckets": {BUCKET: {}},
            "users": {name: {"read_write": [BUCKET]} for name in ("app", "spare")},
        }

    garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
    return {
        "minio": distributed(NODES, "/disk1/data", gateway={"hosts": LONE_HOST}, **access()),
        "garage": distributed(["pt2", "pt3", "pt7"], "/disk2/data", **garage, **access()),
        "solo": standalone(LONE_HOST, "/disk3/data", **access()),
    }


def hosts_of(project, tenant):
    hosts = project.tenants.get(tenant, {}).get("hosts", LONE_HOST)
    return [hosts] if isinstance(hosts, str) else hosts


def standby(project, tenant):
    (host,) = TWINS[tenant] - set(hosts_of(project, tenant))
    return host


class Clients:
    """One per tenant, writing and reading without a break."""

    def __init__(self, project):
        self.loads = {
            name: Load.failing_over(
                project.credentials(name, "--user", "app"), connect_timeout=2, read_timeout=8
            )
            for name in project.tenants
        }
        self.lost, self.lost_beyond_tolerance = set(), set()
        self._checked = dict.fromkeys(self.loads, 0)
        self._solo_times, self._at_risk = {}, set()

    @contextlib.contextmanager
    def running(self):
        with contextlib.ExitStack() as stack:
            for name, load in self.loads.items():
                load.fill(3)
                stack.enter_context(
                    repeating(self._solo if name == "solo" else load.write_and_read, pause=0.8)
                )
            yield

    def _solo(self):
        load = self.loads["solo"]
        load.write_and_read()
        self._solo_times.setdefault(load.acknowledged[-1], time.monotonic())

    def note_power_cut(self, host):
        if host == LONE_HOST:
            now = time.monotonic()
            keys = list(self.loads["solo"].acknowledged)
            self._at_risk |= {key for key in keys if now - self._solo_times.get(key, now) < UNSYNCED_SECONDS}

    def check(self, everything=False):
        """Reads back what was acknowledged since the last check."""
        for name, load in self.loads.items():
            keys = load.acknowledged[0 if everything else self._checked[name] :]
            self._checked[name] = len(keys) + (0 if everything else self._checked[name])
            missing = set(load.unreadable(keys)) - self.lost
            self.lost_beyond_tolerance |= missing & self._at_risk
            self.lost |= (lost := missing - self._at_risk)
            assert not lost, f"{name} lost {sorted(lost)}: {load.failures[-1]}"


def processes(project):
    """Every unit's main process, by host and unit."""
    script = f"systemctl show -p Id -p MainPID --value 's3fleet-{project.name}.*'"
    found = {}
    for host, text in project.everywhere(script).items():
        for block in filter(None, text.split("\n\n")):
            pid, unit = sorted(block.split())
            found[host, unit.split(".")[1], unit] = pid
    return found
