"""What each drive of a sized tenant needs for its volume to be as the layout says."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Directory, Observation, SeenVolume
from orchestrator.model.orders import Volume, Volumes
from orchestrator.model.paths import parents
from orchestrator.model.secrets import key_id
from orchestrator.planning.render import mount_units
from orchestrator.planning.sizes import journal_mib
from orchestrator.resources import volume_program
from orchestrator.templating import render

# "copy" puts the data into a new volume. It and "grow-stopped" are done with the server stopped.
Action = Literal["make", "grow", "grow-stopped", "copy"]
_TRIMMED = 0.99  # a filesystem gives back a little of its file in ordinary use


@dataclass(frozen=True)
class Need:
    directory: str
    wanted: Volume
    found: Directory
    action: Action | None

    @property
    def has(self) -> SeenVolume | None:
        return self.found.image

    @property
    def stops_server(self) -> bool:
        return self.action in ("grow-stopped", "copy")

    @property
    def more_bytes(self) -> int:
        """That the drive must have free. A copy's old data goes only afterwards."""
        if self.has and self.action != "copy":
            return max(self.wanted.bytes - self.has.reserved_bytes, 0) if self.action else 0
        return self.wanted.bytes


def left_as_it_is(need: Need) -> Need:
    return replace(need, action=None, wanted=replace(need.wanted, grow=False))


def lost_bytes(volume: SeenVolume) -> int:
    """Of its reservation."""
    return volume.bytes - volume.reserved_bytes if volume.reserved_bytes < volume.bytes * _TRIMMED else 0


def needs(name: str, layout: Layout, observation: Observation, host: str) -> Iterator[Need]:
    if not layout.has_volumes or host not in observation.hosts:
        return
    facts, slots = observation.hosts[host], layout.slots(host)
    installed = observation.installed(name).get(host)
    runs, key = bool(installed and installed.server_runs), layout.encryption and layout.encryption.key_id
    for pool in (pool for pool in layout.pools if host in pool.hosts):
        size, journal = pool.volume_size or 0, journal_mib(pool.allowance or 0)
        for directory in pool.directories:
            found = facts.directories[directory]
            action: Action | None = None
            if not (has := found.image):
                # A running server may write to an empty directory at any moment.
                action = "make" if found.empty and not (found.exists and runs) else "copy"
            elif size < has.bytes or (key and not has.key_id):
                action = "copy"
            elif size > has.bytes:
                online = facts.volume_support.grows_online and has.grows_online
                action = "grow" if online and runs else "grow-stopped"
            wanted = Volume(slots[directory], size, journal, key or "", action in ("grow", "grow-stopped"))
            yield Need(directory, wanted, found, action)


def setups(instance: Instance) -> dict[str, Volumes]:
    """By node: the unit that opens its volumes at boot."""
    layout, found = instance.layout, {}
    for host in layout.nodes if layout.has_volumes else ():
        directories = tuple(layout.slots(host))
        above = mount_units(path for directory in directories for path in parents(directory))
        unit = render(
            "systemd/volumes.service.j2", paths=instance.paths, directories=directories, mount_units=above
        )
        found[host] = Volumes(unit=unit, program=volume_program(), key=instance.secrets.encryption_key or "")
    return found


def digest(setup: Volumes) -> str:
    """As the host's volume_facts.py makes it."""
    text = setup.unit + setup.program + (key_id(setup.key) if setup.key else "")
    return hashlib.sha256(text.encode()).hexdigest()
