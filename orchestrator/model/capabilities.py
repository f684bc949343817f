"""What an engine really does, and what a platform has. Other code asks these, and never for a name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    """A 200 in reply is no proof: some settings are accepted and then ignored."""

    encryption: bool  # with keys that the server manages
    versioning: bool
    object_lock: bool
    policies: bool  # of users, and of buckets, which `public_read` needs
    tags: bool
    console: bool
    containers: bool  # whether s3fleet can make its image, and run it on Kubernetes
    parity: bool  # erasure coding; without it, a distributed tenant keeps whole copies
    prompt_quotas: bool  # checked on each write, not against a count that lags
    reusable_access_keys: bool  # whether an access key can be given a new secret
    several_domains: bool  # under which it reads a host's name as a bucket's
    storage_classes: bool
    multipart_checksums: bool  # whether SDKs can validate the checksum of an object uploaded in parts
    bucket_settings: tuple[str, ...] = ()  # that a restore writes, besides versioning, locks and encryption
    keys_are_paths: bool = False  # then a filesystem's rules apply to them, and `a` hides `a/b`
    binary_headers: bool = False  # else metadata must be UTF-8, and Content-Type and its like ASCII
    parses_expires: bool = False  # then an Expires header that is not a date is dropped
    metadata_limit: int | None = None  # bytes of an object's x-amz-meta-* names and values


@dataclass(frozen=True)
class PlatformTraits:
    host_code: bool  # s3fleet sends its programs there, a front among them; else a server is an image
    machines: bool  # each node is one, with a lasting identity and an address that the operator gives it
    readable_drives: bool  # else only the servers can see into them
    own_ports: bool  # to choose among those of a machine, and to open in its firewall
    node: str  # its word for one
    gateway: str


HOSTS = PlatformTraits(True, True, True, True, node="host", gateway="gateway")
KUBERNETES = PlatformTraits(False, False, False, False, node="pod", gateway="Service")
