"""How the edge shows a tenant to the world."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestrator.model import Json
from orchestrator.model.inventory import Endpoint
from orchestrator.model.spec import PublicAccess

PROBE_HEADER = "S3fleet-Probe"
OWN_NAME = "edge.s3fleet.invalid"  # under which the edge answers for itself, and for no tenant
SUSPENDED = "This account is suspended"
AUDIT_DAYS = 90  # as in the host's ledger.py


@dataclass(frozen=True)
class Published:
    name: str
    port: int
    trust: str | None  # PEM of the CAs that clients need; None where the public trust store serves
    access: PublicAccess = "open"
    virtual: bool = True  # whether BUCKET.NAME is served
    bucket_names: tuple[str, ...] = ()  # some of those, which must have certificates

    @property
    def url(self) -> str:
        return Endpoint("", "", self.port, self.name).url


@dataclass(frozen=True)
class SeenRoute:
    """A tenant's route on one host, without its secrets. A damaged one has nothing but its digest."""

    digest: str
    public: Published | None = None
    certificate: str | None = None  # if the edge's generated CA issued it
    trust: str = ""  # the CAs that it accepts from the tenant's nodes
    upstream: Json = field(default_factory=dict)
    about: Mapping[str, str] = field(default_factory=dict)  # for saying what changed


@dataclass(frozen=True)
class HeldCertificate:
    """Of one public name, on one host. Times are in seconds."""

    name: str
    overdue: int | None  # from when its renewal is late
    expires: int | None  # None until it is issued
    failure: str | None  # of the last attempt to get one
