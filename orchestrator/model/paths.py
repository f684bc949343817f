"""Names and places on a host. The host code's site.py names the same ones."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

SERVER = "server"
GATEWAY = "gateway"
SHARED = "_"  # begins the name under which hosts keep a shared service, as it can begin no tenant's
EDGE = f"{SHARED}edge"


def parents(path: str) -> Iterator[str]:
    """Of an absolute, normalised path, nearest first."""
    while path not in ("/", ""):
        yield (path := path.rpartition("/")[0] or "/")


def is_shared(name: str) -> bool:
    return name.startswith(SHARED)


def spoken(name: str) -> str:
    return f"the {name.removeprefix(SHARED)}" if is_shared(name) else name


def title_of(name: str) -> str:
    return spoken(name) if is_shared(name) else f"tenant {name}"


def reader_user(fleet: str) -> str:
    """The Unix user as which those with a file from `share` log in."""
    return f"s3f-reader-{hashlib.sha256(fleet.encode()).hexdigest()[:16]}"


@dataclass(frozen=True)
class TenantPaths:
    fleet: str
    tenant: str
    root: str = ""  # set for local runs only

    @property
    def user(self) -> str:
        """Within useradd's 32 characters; the digest keeps long names and other fleets apart."""
        digest = hashlib.sha256(f"{self.fleet}.{self.tenant}".encode()).hexdigest()
        return f"s3f-{self.tenant[:17]}-{digest[:10]}"

    @property
    def guard(self) -> str:
        return f"{self.root}/opt/s3fleet/bin/start-guard-1"

    @property
    def python(self) -> str:
        """A link to the host's own interpreter."""
        return f"{self.root}/opt/s3fleet/bin/python3"

    def program(self, sha256: str, name: str) -> str:
        return f"{self.root}/opt/s3fleet/bin/{sha256}/{name}"

    def service(self, role: str) -> str:
        return f"{self.fleet}.{self.tenant}" + ("" if role == SERVER else f".{role}")

    def unit(self, role: str) -> str:
        return f"s3fleet-{self.service(role)}.service"

    def generation(self, role: str, generation: str) -> str:
        return f"{self.root}/etc/s3fleet/{self.fleet}/{self.tenant}/{role}/{generation}"

    def runtime(self, role: str) -> str:
        return f"{self.root}/run/s3fleet/{self.service(role)}"

    def state(self, role: str) -> str:
        return f"{self.root}/var/lib/s3fleet-state/{self.service(role)}"

    @property
    def volumes(self) -> str:
        return f"{self.root}/etc/s3fleet/{self.fleet}/{self.tenant}/volumes"

    @property
    def backup(self) -> str:
        return f"{self.root}/etc/s3fleet/{self.fleet}/{self.tenant}/backup"

    @property
    def backup_state(self) -> str:
        return f"{self.root}/var/lib/s3fleet-backup/{self.service(SERVER)}"

    @property
    def routes(self) -> str:
        """The edge's, of the published tenants."""
        return f"{self.root}/etc/s3fleet/{self.fleet}/{EDGE}/routes"
