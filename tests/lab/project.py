"""A project whose tenants run on the lab, and ways to look at them from the hosts' side."""

import contextlib
import json
import os
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from tests import binaries, wrong_secret
from tests.driver import Project, read_until

NODES = ["pt1", "pt2", "pt3", "pt4"]

# Quicker than `destroy`, and works whatever state a failed test has left.
_WIPE = r"""
shopt -s nullglob
cd /etc/systemd/system
timers=(s3fleet-$fleet.*.timer)
if ((${#timers[@]})); then
    systemctl stop "${timers[@]}" "s3fleet-$fleet.*.backup@*"
    rm -rf s3fleet-$fleet.*.backup* timers.target.wants/s3fleet-$fleet.* /var/lib/s3fleet-backup/$fleet.*
    rm -f /var/lib/systemd/timers/stamp-s3fleet-$fleet.*
fi
units=(s3fleet-$fleet.*.service)
if ((${#units[@]})); then
    systemctl kill --signal=KILL "${units[@]}"; systemctl stop "${units[@]}"
    systemctl reset-failed "${units[@]}"
    rm -rf s3fleet-$fleet.* multi-user.target.wants/s3fleet-$fleet.*
    systemctl daemon-reload
fi
for mark in /data/*.volume/.s3fleet /disk*/data/*.volume/.s3fleet; do
    if grep -q "\"$fleet\"" $mark; then umount -l ${mark%.volume/*}; rm -rf ${mark%.volume/*}; fi
done
for mark in /data/*/.s3fleet /disk*/data/*/.s3fleet; do
    if grep -q "\"$fleet\"" $mark; then rm -rf ${mark%/*}; fi
done
for tenant in /etc/s3fleet/$fleet/*; do
    userdel "$(grep -o 's3f-[a-z0-9_-]*' $tenant/manifest.json | head -1)"
done
rm -rf /etc/s3fleet/$fleet /var/lib/s3fleet/$fleet /var/lib/s3fleet-state/$fleet.*
rm -rf /run/s3fleet/leases/$fleet.*
sync -f /etc /disk*  # or a later power cut would bring the data back
"""


def eventually(condition, seconds=120, explain=lambda: ""):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"the condition never held {explain()}"
        time.sleep(0.05)
    return found


def standalone(host="pt1", drives="/data", **more):
    return {"topology": "standalone", "hosts": host, "drives": drives, **more}


def distributed(hosts=NODES, drives="/disk1/data", **more):
    return {"topology": "distributed", "hosts": list(hosts), "drives": drives, **more}


def release(version):
    return {"path": str(binaries.minio(version))}


def served_certificate(endpoint, ca_bundle):
    url, context = urlsplit(endpoint), ssl.create_default_context(cafile=ca_bundle)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with (
        socket.create_connection((url.hostname, url.port), timeout=30) as plain,
        context.wrap_socket(plain, server_hostname=url.hostname) as secured,
    ):
        return secured.getpeercert()


def fetch(url, ca_bundle):
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ca_bundle))
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(url, timeout=60)


class LabProject(Project):
    def __init__(self, lab, folder, name, **options):
        self.lab, self.name, self.hosts = lab, name, lab.hosts
        defaults = {"binary": release(binaries.NEW_MINIO)}
        tools = {"caddy": {"path": str(binaries.caddy())}}
        super().__init__(folder, name, lab.inventory, defaults=defaults, tools=tools, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wipe(*self.hosts)

    def wipe(self, *hosts):
        """Leaves nothing of the fleet there, as a reinstall would."""
        self.everywhere(f"fleet={self.name}\n{_WIPE}", hosts, check=False)

    def use_spares(self, variables=None):
        self.hosts = self.lab.every_host
        self.lab.write_inventory(self.folder / "hosts.ini", self.hosts, variables)
        self.spec["inventory"] = "hosts.ini"

    def objects_on(self, host, directory):
        """Those that have a shard in the directory."""
        script = (
            f"cd {directory} && find . -name xl.meta -not -path './.minio.sys/*' -not -path './s3fleet-*'"
        )
        return set(self.lab.ssh(host, script, check=False).stdout.splitlines())

    def run(self, *arguments, code=0):
        began = time.monotonic()
        result = super().run(*arguments, code=code)
        if arguments[0] != "credentials":  # pytest shows this when a test fails
            shown = result.err if "--json" in arguments else result.err + result.out
            took = f"exit {result.code}, {time.monotonic() - began:.1f} s"
            print(f"\n$ s3fleet {' '.join(map(str, arguments))}  # {took}\n{shown}", end="")
        return result

    def mc(self, keys, *arguments):
        """The tenant's alias is `t`."""
        url = keys["endpoint"].replace("://", f"://{keys['access_key']}:{keys['secret_key']}@")
        with tempfile.TemporaryDirectory() as home:
            env = {"MC_HOST_t": url, "SSL_CERT_FILE": keys["ca_bundle"], "HOME": home, "PATH": os.defpath}
            argv = [binaries.mc(), *arguments]
            return subprocess.run(argv, env=env, capture_output=True, text=True, check=False)

    def state(self, tenant):
        return self.run("status", "--json", "-t", tenant, code=None).json["tenants"][tenant]["state"]

    def unit(self, tenant):
        return f"s3fleet-{self.name}.{tenant}.service"

    def home(self, tenant):
        return f"/etc/s3fleet/{self.name}/{tenant}"

    def everywhere(self, script, hosts=None, check=True):
        hosts = hosts or self.hosts
        with ThreadPoolExecutor() as pool:
            outputs = pool.map(lambda host: self.lab.ssh(host, script, check).stdout.strip(), hosts)
            return dict(zip(hosts, outputs, strict=True))

    def holds(self, host, script):
        return self.lab.ssh(host, script, check=False).returncode == 0

    def pids(self, tenant, hosts=None):
        """By host, where it runs."""
        found = self.everywhere(f"systemctl show --value -p MainPID {self.unit(tenant)}", hosts)
        return {host: int(pid) for host, pid in found.items() if pid != "0"}

    def wrong_secret_answers(self, tenant):
        """What each of its listening ports says to a user of its own host."""
        key, script = self.credentials(tenant)["access_key"], Path(wrong_secret.__file__).read_text()
        services = [*self.pids(tenant).items(), *self.pids(f"{tenant}.gateway").items()]
        return {
            f"{host} {address}": status
            for host, pid in services
            for address, status in json.loads(
                self.lab.ssh(host, f"python3 - {key} {pid} <<'END'\n{script}\nEND").stdout
            ).items()
        }

    def environment(self, tenant, host):
        pid = self.pids(tenant, [host])[host]
        text = self.lab.ssh(host, f"cat /proc/{pid}/environ").stdout
        return dict(entry.split("=", 1) for entry in text.split("\0") if entry)

    @contextlib.contextmanager
    def midway(self, *arguments, after, once=lambda: True):
        """Yields the running command when it has printed `after`, and then `once()` holds."""
        self.save()
        with self.start(*arguments) as process:
            lines = []
            try:
                read_until(process, after, lines)
                eventually(once)
                yield process
                lines += process.communicate()
                process.printed = "".join(lines)
            finally:
                process.kill()
                print(
                    f"\n$ s3fleet {' '.join(arguments)}  # disturbed at `{after}`\n{''.join(lines)}", end=""
                )
        assert "Traceback" not in "".join(lines) and "this is a bug" not in "".join(lines)

    def interrupt(self, *arguments, by, **moment):
        with self.midway(*arguments, **moment) as process:
            process.send_signal(by)
        assert process.returncode in (-by, 130)


@contextlib.contextmanager
def repeating(work, pause=0.02):
    """Calls `work` in a thread until the block ends. What it raises is raised then."""
    ended = threading.Event()

    def repeat():
        while not ended.wait(pause):
            work()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            ended.set()
            running.result()  # which may be why the block failed
