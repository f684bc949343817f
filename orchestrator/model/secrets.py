"""A tenant's secrets, as its vault file holds them, and bundles of CA certificates as sets."""

import hashlib
import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestrator.model.keys import Keys
from orchestrator.model.spec import SuppliedTls


def masked(salt: str, secret: str) -> str:
    """Stands in for a secret: differs when it differs, and cannot be used to guess it."""
    return f"<secret {hmac.new(salt.encode(), secret.encode(), hashlib.sha256).hexdigest()[:12]}>"


def key_id(key: str) -> str:
    """A public name for a random key."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Authority:
    certificate: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class Inheritance:
    """What an adopted server had."""

    root: Keys
    env: dict[str, str] = field(default_factory=dict, repr=False)  # the secret variables
    tls: SuppliedTls | None = None  # for as long as it goes on serving it
    trust: str = ""  # the CAs by which it knows other services, such as a directory or a KMS
    had_tls: bool = False
    tls_fault: str = ""  # why its certificate could not be kept
    # Masked, for telling whether it has changed before the takeover:
    fingerprints: dict[str, str] = field(default_factory=dict)  # by host
    report: str = ""


@dataclass(frozen=True)
class BackupKey:
    key: str = field(repr=False)
    stores: tuple[str, ...]  # that may hold backups made with it, the latest first


@dataclass(frozen=True)
class TenantSecrets:
    id: str  # public; ties these secrets to the tenant's manifests and drives
    serial: int  # rises with every edit, so that hosts can tell a stale checkout
    salt: str = field(repr=False)
    root: Keys
    metrics: Keys
    authority: Authority
    server_key: str = field(repr=False)  # renewals reuse it, so they need no write here
    users: Mapping[str, Keys] = field(default_factory=dict)
    retired_authorities: str = ""  # PEM; clients keep trusting these until a CA rotation ends
    rotating: tuple[str, ...] = ()  # rotations begun and not yet verified
    spent_access_keys: tuple[str, ...] = ()  # masks of root's earlier ones
    previous_root: Keys | None = None  # what the servers go on using until new root keys are deployed
    inherited: Inheritance | None = None
    editions: tuple[str, ...] = ()  # a name for each edit, oldest first, so that hosts can tell a fork
    backup: BackupKey | None = None
    encryption_key: str | None = field(default=None, repr=False)  # 32 bytes, in base64
    # After `recover`: for each value that is made from the new salt, the one that the lost salt gave.
    recovered: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def lineage(self) -> tuple[str, ...]:
        """Until their first edit, secrets are named by their keys."""
        held = [self.root, *(self.users[label] for label in sorted(self.users))]
        text = "\0".join([*map(self.mask_keys, held), self.authority.key, self.server_key])
        return self.editions or (hmac.new(self.salt.encode(), text.encode(), "sha256").hexdigest()[:16],)

    @property
    def edition(self) -> str:
        return self.lineage[-1]

    def kept(self, derived: str) -> str:
        """Whatever is made from the salt and given to hosts goes through this."""
        return self.recovered.get(derived, derived)

    def mask(self, secret: str) -> str:
        return self.kept(masked(self.salt, secret))

    def mask_keys(self, keys: Keys) -> str:
        return self.mask(f"{keys.access_key}\0{keys.secret_key}")


@dataclass(frozen=True)
class SecretPlaces:
    """Where on one host to look for them."""

    generation: str | None = None  # of its server
    node_key: tuple[str, str] | None = None  # a drive, and the file in it


@dataclass(frozen=True, repr=False)
class HeldSecrets:
    """What one host has of a tenant's. The host code's held_secrets.py reads each field."""

    env: Mapping[str, str] = field(default_factory=dict)  # of its server's generation, as `files` are
    files: Mapping[str, str] = field(default_factory=dict)
    backup: BackupKey | None = None
    server_key: str | None = None
    volume_key: str | None = None
    node_key: str | None = None  # from its drive, where that outlasts its services


@dataclass(frozen=True)
class ServerTls:
    """What a tenant's servers present, and the CAs that vouch for it."""

    certificate: str  # the leaf, then any intermediates
    key: str = field(repr=False)
    trust: str


def pem_blocks(text: str) -> set[str]:
    end = "-----END CERTIFICATE-----"
    return {f"{block.strip()}\n{end}\n" for block in text.split(end) if block.strip()}


def joined_trust(*bundles: str) -> str:
    """In a fixed order, so that the same CAs always give the same file."""
    return "".join(sorted({block for bundle in bundles for block in pem_blocks(bundle)}))


def trust_digest(bundle: str) -> str:
    return hashlib.sha256(joined_trust(bundle).encode()).hexdigest()[:16]
