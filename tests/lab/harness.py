"""Drives the `lab` script from tests: real systemd hosts, reachable only from the controller's namespace."""

import contextlib
import ctypes
import fcntl
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SCRIPT = Path(__file__).with_name("lab")
_PACKAGES = {
    "systemd-nspawn": "systemd-container",
    "debootstrap": "debootstrap",
    "ip": "iproute2",
    "mkfs.ext4": "e2fsprogs",
    "mkfs.xfs": "xfsprogs",
    "ssh": "openssh-client",
    "python3": "python3",
}
_CLONE_NEWNET = 0x40000000


def why_unavailable():
    if sys.platform != "linux" or not Path("/etc/debian_version").exists():
        return "the lab needs Debian"
    if os.geteuid() != 0:
        return "the lab needs root"
    if missing := [package for program, package in _PACKAGES.items() if not shutil.which(program)]:
        return f"the lab needs: apt-get install {' '.join(missing)}"
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, check=False).returncode:
        return "the lab needs to create namespaces, which this container forbids"
    return None


def build_image(suite):
    """Call it before entering the lab's network, which has no way out."""
    env = os.environ | {"LAB_SUITE": suite}
    done = subprocess.run([SCRIPT, "build"], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def _join_network(descriptor):
    # os.setns arrives in Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")


@contextlib.contextmanager
def network_of(namespace):
    """Moves this thread, and so the threads and children it starts, into a network namespace."""
    with open("/proc/thread-self/ns/net") as before, open(namespace) as wanted:
        _join_network(wanted.fileno())
        try:
            yield
        finally:
            _join_network(before.fileno())


class Lab:
    def __init__(self, count=5, drives=4, spares=3):
        prefix = os.environ.get("TEST_LAB_PREFIX", "pt")
        self._subnet = os.environ.get("TEST_LAB_SUBNET", "10.77.9")
        self.state = Path("/var/tmp/s3fleet-lab") / f"state-{prefix}"
        self.every_host = [f"{prefix}{number}" for number in range(1, count + spares + 1)]
        self.hosts = self.every_host[:count]  # the spares are only in inventories that ask for them
        self.inventory = self.state / "inventory.ini"
        self.known_hosts = self.state / "known_hosts"
        self.key = self.state / "id_ed25519"
        self._namespace = f"/run/netns/{prefix}ctl"
        self._settings = {
            "LAB_PREFIX": prefix,
            "LAB_SUBNET": self._subnet,
            "LAB_STATE": str(self.state),
            "LAB_DISKS": str(drives),
        }

    @contextlib.contextmanager
    def running(self):
        """A second test run waits for the first, so whatever lab it finds is a stale one."""
        self.state.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{self.state}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._lab("down")
            shutil.rmtree(self.state, ignore_errors=True)  # left by a run killed early in `up`
            try:
                self._lab("up", str(len(self.every_host)))
                self._host_settings = self.inventory.read_text().partition("[lab:vars]")[2]
                self.write_inventory(self.inventory, self.hosts)
                yield self
            finally:
                self._lab("down")

    def write_inventory(self, path, hosts, variables=None):
        """`variables` are further text for some hosts' lines."""
        lines = [f"{h} ansible_host={self.address(h)} {(variables or {}).get(h, '')}".strip() for h in hosts]
        path.write_text("\n".join(["[lab]", *lines, "", "[lab:vars]"]) + self._host_settings)

    def inside(self):
        """For fixtures of a wider scope than one test, which start outside the controller's network."""
        return network_of(self._namespace)

    def address(self, host):
        return f"{self._subnet}.{11 + self.every_host.index(host)}"

    def command(self, argv):
        """`argv` as the controller runs it. Each wrapper execs the next, so the pid stays the same."""
        settings = [f"{name}={value}" for name, value in self._settings.items()]
        return ["env", *settings, str(SCRIPT), "exec", *map(str, argv)]

    def ssh(self, host, script, check=True):
        """Runs a bash script as root. It travels on standard input, so it stays out of the host's journal."""
        argv = [*self._ssh(host), "sudo bash -c 'script=$(cat); eval \"$script\"'"]
        done = subprocess.run(self.command(argv), input=script, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), f"{host}: exit {done.returncode}\n{script}\n{done.stderr}"
        return done

    def kill(self, *hosts):
        """A power cut, on all at once: writes that were not synced are lost."""
        self._lab("kill", *hosts)
        for host in hosts:
            subprocess.run([*self._ssh(host), "-O", "exit"], capture_output=True, check=False)

    def boot(self, *hosts):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda host: self._lab("boot", host), hosts))

    def power_cycle(self, *hosts):
        self.kill(*hosts)
        self.boot(*hosts)

    @contextlib.contextmanager
    def altered(self, host, script, undo):
        try:
            self.ssh(host, f"set -e\n{script}")
            yield
        finally:
            self.ssh(host, undo)

    def firewall(self, host, rule):
        chain = f"chain input {{ type filter hook input priority 0; {rule}; }}"
        return self.altered(host, f"nft 'table inet test {{ {chain}; }}'", "nft delete table inet test")

    @contextlib.contextmanager
    def partitioned(self, *hosts, controller=False, peers=False):
        """Packets vanish, both ways, but for those among `hosts`.

        Routes do it from outside, so it can be undone without SSH.
        """
        others = [f"{self._subnet}.1"] * controller + [
            self.address(h) for h in self.every_host if h not in hosts
        ] * peers

        def routes(verb):
            batch = "".join(f"route {verb} blackhole {address}\n" for address in others)
            for host in hosts:
                subprocess.run(["ip", "-n", host, "-batch", "-"], input=batch, text=True, check=True)

        routes("add")
        try:
            yield
        finally:
            routes("delete")

    def filled(self, host, drive, leaving=0):
        """Root's reserve is taken too: what `fallocate` leaves, `cat` fills."""
        size = f"$(( $(df --output=avail -B1 {drive} | tail -1) - {leaving} ))"
        reserve = f"$(( $(stat -f -c '%f * %S' {drive}) - 20000000 ))"
        script = f"fallocate -l {size} {drive}/fill"
        if not leaving:
            script = f"fallocate -l {reserve} {drive}/fill; cat /dev/zero >>{drive}/fill || true"
        # Synced, or a power cut would bring the file back.
        return self.altered(host, script, f"rm -f {drive}/fill; sync -f {drive}")

    @contextlib.contextmanager
    def all_filled(self, hosts, drive, leaving):
        with contextlib.ExitStack() as stack:
            for host in hosts:
                stack.enter_context(self.filled(host, drive, leaving))
            yield

    def unmounted(self, host, *drives):
        """Leaves an empty directory at each mount point."""
        away = "mkdir -p /run/away$d; mount --bind $d /run/away$d; mount --make-private /run/away$d"
        away += "; umount --lazy $d"  # with the volumes on it
        back = "test -d /run/away$d || continue"  # a boot has mounted it again
        back += "; mount --bind /run/away$d $d; umount /run/away$d"
        each = f"for d in {' '.join(drives)}; do %s; done"
        return self.altered(host, each % away, each % back)

    def swapped(self, host, drive):
        """Puts an empty drive at the mount point."""
        return self.altered(host, f"mount -t tmpfs -o size=1G,mode=755 swapped {drive}", f"umount -l {drive}")

    @contextlib.contextmanager
    def dead(self, *hosts):
        self.kill(*hosts)
        try:
            yield
        finally:
            self.boot(*hosts)

    @contextlib.contextmanager
    def booted_with(self, host, drive, mount_options):
        options = self.state / host / f"{drive.strip('/')}.options"
        options.write_text(mount_options)
        try:
            self.power_cycle(host)
            yield
        finally:
            options.unlink()
            self.power_cycle(host)

    @contextlib.contextmanager
    def booted_without(self, host, drive):
        place, aside = self.state / host / drive.strip("/"), self.state / host / "aside"
        self.kill(host)
        place.rename(aside)
        try:
            self.boot(host)
            yield
        finally:
            self.kill(host)
            aside.rename(place)
            self.boot(host)

    @contextlib.contextmanager
    def reinstalled(self, suites):
        """With another release of Debian on each of these hosts, and on empty disks before and after."""

        def reinstall(host, **settings):
            self.kill(host)
            self._lab("reinstall", host, **settings)

        try:
            for host, suite in suites.items():
                reinstall(host, LAB_SUITE=suite)
            yield
        finally:
            for host in suites:
                reinstall(host)

    def boot_id(self, host):
        return self.ssh(host, "cat /proc/sys/kernel/random/boot_id").stdout

    def _ssh(self, host):
        sharing = ["ControlMaster=auto", "ControlPersist=600", f"ControlPath={self.state}/{host}.ctl"]
        options = [f"-o{option}" for option in [*sharing, "ServerAliveInterval=5", "LogLevel=ERROR"]]
        return ["ssh", "-F", str(self.state / "ssh_config"), *options, self.address(host)]

    def _lab(self, *arguments, **settings):
        env = os.environ | self._settings | settings
        done = subprocess.run([SCRIPT, *arguments], env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"lab {' '.join(arguments)}: {done.stderr}"
