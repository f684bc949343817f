"""What goes wrong during the soak. Each fault is a context manager, and lasts until it is left."""

import contextlib
import copy
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from subprocess import Popen

from tests.lab.project import LabProject
from tests.soak.fleet import Clients, drives_of


@dataclass(frozen=True)
class Scene:
    project: LabProject
    clients: Clients
    tenant: str
    host: str
    arguments: list[str]
    process: Popen

    @property
    def drive(self):
        drives = drives_of(self.project, self.tenant)
        return dict(drives).get(self.host, drives[0][1])  # a host that stands by has what its twin has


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
    with contextlib.ExitStack() as stack:
        with scene.clients.hurrying():
            stack.enter_context(scene.project.lab.dead(*hosts))
        yield


def power_cut(scene):
    return _without_power(scene, [scene.host])


def power_cut_on_every_host(scene):
    return _without_power(scene, scene.project.hosts)


def cut_off_from_the_controller(scene):
    return scene.project.lab.partitioned(scene.host, controller=True)


def cut_off_from_its_peers(scene):
    return scene.project.lab.partitioned(scene.host, peers=True)


def cut_off_from_everything(scene):
    return scene.project.lab.partitioned(scene.host, controller=True, peers=True)


def full_root_filesystem(scene):
    return scene.project.lab.filled(scene.host, "/")


def full_drive(scene):
    return scene.project.lab.filled(scene.host, scene.drive)


@contextlib.contextmanager
def every_drive_full(scene):
    """All of the tenant's, under uploads."""
    drives = drives_of(scene.project, scene.tenant)
    with contextlib.ExitStack() as stack:
        with scene.clients.hurrying(), ThreadPoolExecutor(len(drives)) as pool:
            list(pool.map(lambda drive: stack.enter_context(scene.project.lab.filled(*drive)), drives))
        yield


def unmounted_drive(scene):
    return scene.project.lab.unmounted(scene.host, scene.drive)


@contextlib.contextmanager
def _rival(project, arguments):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(project.run, *arguments, code=None)
        yield
        result = running.result()
    assert result.code == 0 or "error" in result.err.lower(), result.text


def rival_in_the_same_folder(scene):
    return _rival(scene.project, scene.arguments)


def rival_on_another_controller(scene):
    """A colleague deploys from a copy of the project, which stays as it was at that moment."""
    rival = copy.copy(scene.project)
    rival.folder = scene.project.folder.with_name("rival")
    shutil.rmtree(rival.folder, ignore_errors=True)
    rival.folder.mkdir()
    for name in ("fleet.yml", "fleet.lock", "hosts.ini"):
        shutil.copy(scene.project.folder / name, rival.folder)
    (rival.folder / "fleet.secrets").mkdir()
    for vault in (scene.project.folder / "fleet.secrets").glob("*.vault"):
        with contextlib.suppress(FileNotFoundError):  # a purge is under way
            shutil.copy(vault, rival.folder / "fleet.secrets")
    return _rival(rival, ["deploy", "--frozen", "--yes", "--allow-downtime", "-t", scene.tenant])


# With how often each is drawn.
FAULTS = {
    controller_killed: 5,
    controller_interrupted: 2,
    power_cut: 3,
    power_cut_on_every_host: 4,
    cut_off_from_the_controller: 1,
    cut_off_from_its_peers: 1,
    cut_off_from_everything: 1,
    full_root_filesystem: 2,
    full_drive: 2,
    every_drive_full: 3,
    unmounted_drive: 3,
    rival_in_the_same_folder: 1,
    rival_on_another_controller: 2,
}
