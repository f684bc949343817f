"""What goes wrong during the soak. Each fault is a context manager, and lasts until it is left.

One that ends by itself yields a function that tells whether it has.
"""

import contextlib
import copy
import enum
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from subprocess import Popen

from tests.driver import Project
from tests.soak.fleet import STORE_DRIVE, STORE_HOST, TWINS


class Layer(enum.IntEnum):
    """While a fault lasts, one of a later layer may strike too. It is undone first."""

    RIVAL = enum.auto()
    DRIVE = enum.auto()  # undone over SSH
    SERVER = enum.auto()
    HOST = enum.auto()
    CONTROLLER = enum.auto()


class Missed(Exception):
    """What the fault was to strike is not there just now, so it does not count."""


@dataclass(frozen=True)
class Scene:
    fleet: Project
    tenant: str
    victims: tuple[str, str]
    arguments: list[str]
    process: Popen
    shaken: set[str] = field(default_factory=set)  # hosts on which a fault may restart other tenants

    @property
    def host(self):
        return self.victims[0]

    @property
    def drive(self):
        """A host and a mount point. A host that stands by has its twin's, and the edge's may have none."""
        drives = self.fleet.drives_of(self.tenant)
        if self.host in TWINS.get(self.tenant, ()):
            return self.host, drives[0][1]
        return next((drive for drive in drives if drive[0] == self.host), drives[0])


@contextlib.contextmanager
def controller_killed(scene):
    scene.process.send_signal(signal.SIGKILL)
    yield


@contextlib.contextmanager
def controller_interrupted(scene):
    scene.process.send_signal(signal.SIGINT)
    yield


@contextlib.contextmanager
def _without_power(scene, hosts):
    scene.shaken.update(hosts)
    with contextlib.ExitStack() as stack:
        with scene.fleet.traffic.hurrying():
            stack.enter_context(scene.fleet.lab.dead(*hosts))
        yield


def power_cut(scene):
    return _without_power(scene, [scene.host])


def power_cut_on_two_hosts(scene):
    return _without_power(scene, scene.victims)


def power_cut_on_every_host(scene):
    return _without_power(scene, scene.fleet.hosts)


def cut_off_from_the_controller(scene):
    return scene.fleet.lab.partitioned(scene.host, controller=True)


def _require_peers(scene):
    talks_to_others = "edge" in scene.fleet.spec or scene.arguments[0] in ("backup", "restore")
    if len(scene.fleet.hosts_of(scene.tenant)) == 1 and not talks_to_others:
        raise Missed


def cut_off_from_its_peers(scene):
    _require_peers(scene)
    return scene.fleet.lab.partitioned(scene.host, peers=True)


def cut_off_from_everything(scene):
    return scene.fleet.lab.partitioned(scene.host, controller=True, peers=True)


def two_hosts_cut_off_from_their_peers(scene):
    """They still reach each other, and clients reach both sides."""
    _require_peers(scene)
    return scene.fleet.lab.partitioned(*scene.victims, peers=True)


def two_hosts_cut_off_from_everything(scene):
    return scene.fleet.lab.partitioned(*scene.victims, controller=True, peers=True)


def full_root_filesystem(scene):
    return scene.fleet.lab.filled(scene.host, "/")


def full_drive(scene):
    return scene.fleet.lab.filled(*scene.drive)


@contextlib.contextmanager
def every_drive_full(scene):
    """All of the tenant's, under uploads."""
    drives = scene.fleet.drives_of(scene.tenant)
    with contextlib.ExitStack() as stack:
        with scene.fleet.traffic.hurrying(), ThreadPoolExecutor(len(drives)) as pool:
            list(pool.map(lambda drive: stack.enter_context(scene.fleet.lab.filled(*drive)), drives))
        yield


def unmounted_drive(scene):
    return scene.fleet.lab.unmounted(*scene.drive)


def full_backup_store(scene):
    return scene.fleet.lab.filled(STORE_HOST, STORE_DRIVE)


def unmounted_backup_store(scene):
    return scene.fleet.lab.unmounted(STORE_HOST, STORE_DRIVE)


@contextlib.contextmanager
def backup_job_killed(scene):
    kill = f"systemctl kill --signal=KILL {scene.fleet.unit(f'{scene.tenant}.backup@*')!r}"
    find = f"systemctl list-units --state=activating,active {scene.fleet.unit(f'{scene.tenant}.backup@*')!r}"
    found = scene.fleet.everywhere(f"{find} --no-legend | grep . && {kill}", check=False)
    if not any(found.values()):
        raise Missed
    yield lambda: True


@contextlib.contextmanager
def _rival(project, arguments):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(project.run, *arguments, code=None)
        yield running.done
        result = running.result()
    assert result.code == 0 or "error" in result.err.lower(), result.text


def rival_in_the_same_folder(scene):
    return _rival(scene.fleet, scene.arguments)


def rival_on_another_controller(scene):
    """A colleague deploys from a copy of the project, which stays as it was at that moment."""
    folder, rival = scene.fleet.folder, copy.copy(scene.fleet)
    rival.folder = folder.with_name("rival")
    shutil.rmtree(rival.folder, ignore_errors=True)
    (rival.folder / "fleet.secrets").mkdir(parents=True)
    for file in (*folder.glob("*.ini"), folder / "fleet.yml", folder / "fleet.lock"):
        shutil.copy(file, rival.folder)
    for vault in (folder / "fleet.secrets").glob("*.vault"):
        with contextlib.suppress(FileNotFoundError):  # a purge is under way
            shutil.copy(vault, rival.folder / "fleet.secrets")
    return _rival(
        rival, ["deploy", "--frozen", "--yes", "--allow-downtime", "--timeout=40", "-t", scene.tenant]
    )


# With each one's layer, and how often it is drawn.
CONTROLLER_FAULTS = {
    controller_killed: (Layer.CONTROLLER, 5),
    controller_interrupted: (Layer.CONTROLLER, 2),
    rival_in_the_same_folder: (Layer.RIVAL, 1),
    rival_on_another_controller: (Layer.RIVAL, 2),
}
FAULTS = CONTROLLER_FAULTS | {
    power_cut: (Layer.HOST, 3),
    power_cut_on_two_hosts: (Layer.HOST, 3),
    power_cut_on_every_host: (Layer.HOST, 4),
    cut_off_from_the_controller: (Layer.HOST, 1),
    cut_off_from_its_peers: (Layer.HOST, 1),
    cut_off_from_everything: (Layer.HOST, 1),
    two_hosts_cut_off_from_their_peers: (Layer.HOST, 2),
    two_hosts_cut_off_from_everything: (Layer.HOST, 1),
    full_root_filesystem: (Layer.HOST, 2),  # the lab cannot boot a host that has one
    full_drive: (Layer.DRIVE, 2),
    every_drive_full: (Layer.DRIVE, 3),
    unmounted_drive: (Layer.DRIVE, 3),
}
STORE_FAULTS = {full_backup_store: (Layer.DRIVE, 5), unmounted_backup_store: (Layer.DRIVE, 5)}
JOB_FAULTS = {backup_job_killed: (Layer.HOST, 20)}
