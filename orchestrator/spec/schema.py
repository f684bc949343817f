"""Every key of fleet.yml. These definitions both validate it and describe it to editors."""

import re
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from orchestrator.engines import ENGINES
from orchestrator.model.spec import Connection, Durability, EnvValue, PublicAccess, Topology
from orchestrator.spec import directories, values
from orchestrator.spec.fields import Port, Section, Text, choice, described, from_file, one_or_more, text
from orchestrator.spec.files import Files
from orchestrator.spec.kubernetes_keys import Kubernetes, ObjectName
from orchestrator.spec.mistakes import Invalid

Engine: Any = Literal[*ENGINES]
# Kept apart from the fields, which are validated one at a time; each with its remedy.
REQUIRED = {
    "version": "add `version: 1`",
    "name": "name the fleet, as in `name: prod`",
    "tenants": "add `tenants:` with an entry for each tenant, or `tenants: {}`",
}
_NAMED: dict[str, Any] = {"propertyNames": {"pattern": f"^{values.NAME}$"}}

Name = Annotated[str, AfterValidator(values.name)]
Size = Annotated[int, text(values.size, str | int)]
Cores = Annotated[float, Field(ge=0.01, le=4096, allow_inf_nan=False), BeforeValidator(values.cores)]
Names = Annotated[list[Text], one_or_more(str | int)]
Hosts = Annotated[
    list[Annotated[str, text(values.host_pattern)]], Field(min_length=1), one_or_more(str | int)
]
Directories = Annotated[
    list[Annotated[str, text(directories.normalise)]], Field(min_length=1), one_or_more(str)
]
KeyFile = Annotated[str, from_file(Files.key)]
PemFile = Annotated[str, from_file(Files.pem)]


class Binary(Section):
    """Where an executable comes from: one of path, url and conda."""

    path: Text | None = described("The executable or a .tar.gz of it, on this machine.")
    url: Annotated[str, text(values.url)] | None = described("The same, by http or https. Needs sha256.")
    sha256: Annotated[str, text(values.sha256)] | None = described("The digest that the file must have.")
    conda: Annotated[str, text(values.conda_version, str | float)] | None = described(
        "A version of the conda-forge package, or latest."
    )
    package: Annotated[str, text(values.conda_package)] | None = described(
        "With conda: another package than the usual one, such as silo."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.package and not self.conda:
            fix = "remove it" if self.path or self.url else "add `conda: latest`"
            raise Invalid("`package` goes only with `conda`", fix, key="package")
        if sum(source is not None for source in (self.path, self.url, self.conda)) != 1:
            raise Invalid("a binary needs exactly one source", "give one of `path`, `url` and `conda`")
        if self.url and not self.sha256:
            raise Invalid("a URL needs a sha256", "add `sha256`, as `sha256sum` prints it", key="url")
        if self.conda and self.sha256:
            problem = "`sha256` does not go with `conda`"
            raise Invalid(problem, "remove it; the lock file pins it", key="sha256")
        return self


class Tools(Section):
    """Programs that run beside the servers."""

    caddy: Binary | None = described(
        "Caddy, for fronts, gateways and the edge. The default, {conda: latest}, gives the tested release."
    )
    rclone: Binary | None = described("rclone, for backups. The default is {conda: latest}.")


class OnHosts(Section):
    """Hosts that all have the same data directories."""

    hosts: Hosts | None = described("An Ansible pattern, or a list of them.")
    drives: Directories | None = described(
        "Directories such as /disk{1...4}/data. The tenant's name is appended to each."
    )
    paths: Directories | None = described("Exact data directories, instead of drives.")


class Pool(OnHosts):
    """Hosts that all have the same data directories, or on Kubernetes, pods with the same volumes."""

    servers: Annotated[int, Field(ge=1, le=256)] | None = described("cloud-scale: the number of pods.")
    volumes: Annotated[int, Field(ge=1, le=64)] | None = described(
        "cloud-scale: volumes in each pod; 1 by default."
    )
    size: Size | None = described("cloud-scale: the size of each volume, such as 10Gi.")
    storage_class: ObjectName | None = described("cloud-scale: the default is the cluster's.")


class EnvFile(Section):
    """A secret value, kept out of the spec."""

    file: Annotated[str, from_file(Files.secret)] = Field(description="The file that holds the value.")


def _env_value(value: object, info: ValidationInfo) -> EnvValue:
    if not isinstance(value, dict):
        return EnvValue(values.env_text(value))
    if list(value) != ["file"]:
        # The keys stay unnamed: unquoted JSON lands here, and may be a secret.
        problem = "expected text or {file: PATH}"
        raise Invalid(problem, "give only `file`, or quote a value that starts with `{`")
    return EnvValue(EnvFile.model_validate(value, context=info.context).file, secret=True)


_Variable = Annotated[
    EnvValue, PlainValidator(_env_value, json_schema_input_type=str | float | bool | EnvFile)
]
Env = dict[Annotated[str, AfterValidator(values.env_name)], _Variable]


class Limits(Section):
    """What each of the tenant's servers may use."""

    memory: Annotated[int, text(values.memory, str | int)] | None = described(
        "Such as 2GiB; at least 256MiB."
    )
    cpu: Cores | None = described("Cores, such as 1.5.")


class Root(Section):
    """The tenant's root keys. One that is not given is generated."""

    refused: ClassVar = {
        "secret_key": (
            "a secret key may not be written in the spec",
            "put it in a file and name that with `secret_key_file`, or leave it out to have one generated",
        )
    }

    access_key: Text | None = described("The access key.")
    access_key_file: KeyFile | None = described("A file that holds the access key.")
    secret_key_file: KeyFile | None = described("A file that holds the secret key.")

    @model_validator(mode="after")
    def _one_access_key(self) -> Self:
        if self.access_key and self.access_key_file:
            raise Invalid("both `access_key` and `access_key_file` are given", "keep one of them")
        return self


class OwnCertificate(Section):
    cert: PemFile | None = described("A PEM file: your certificate, then any intermediates.")
    key: PemFile | None = described("A PEM file: the certificate's private key.")
    ca: PemFile | None = described("A PEM file: the CA that signed the certificate.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.cert or self.key or self.ca) and not (self.cert and self.key):
            missing = " and ".join(f"`{key}`" for key in ("cert", "key") if not getattr(self, key))
            raise Invalid("your own certificate needs both `cert` and `key`", f"add {missing}")
        return self


class Tls(OwnCertificate):
    """Further names for the generated certificate, or your own certificate."""

    names: Annotated[list[Annotated[str, text(values.tls_name)]], one_or_more(str)] | None = described(
        "DNS names or IP addresses that clients use, besides the hosts' own."
    )


class Acme(Section):
    """Certificates that the edge gets and renews by itself. Using it accepts the CA's terms."""

    email: Annotated[str, text(values.email)] = Field(description="The contact for the CA's account.")
    directory: Annotated[str, text(values.acme_directory)] = described(
        "The CA's directory. The default is Let's Encrypt.", "https://acme-v02.api.letsencrypt.org/directory"
    )
    ca: PemFile | None = described("A PEM file that verifies a private directory.")
    root: PemFile | None = described("A PEM file: the root that a private directory issues under.")


class EdgeTls(OwnCertificate):
    """Your own certificate, or ACME."""

    acme: Acme | None = described("Get certificates by ACME.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.acme and self.cert:
            raise Invalid("both `acme` and your own certificate are given", "keep one of them")
        return self


class Edge(Section):
    """One public entrance for the fleet."""

    hosts: Hosts = Field(description="The hosts that run it: an Ansible pattern, or a list of them.")
    domain: Annotated[str, text(values.edge_domain)] = Field(
        description="A published tenant is https://TENANT.DOMAIN."
    )
    port: Port = described("The port that clients use.", 443)
    tls: EdgeTls | None = described("Your own certificate, or ACME. The default is a generated CA.")


class BackupStore(Section):
    """Where backups go: a bucket, or a directory of a host."""

    refused: ClassVar = {
        key: (
            "a store's keys may not be written in the spec",
            f"put it in a file, and name that with `{key}_file`",
        )
        for key in ("access_key", "secret_key")
    }

    url: Annotated[str, text(values.store_url)] | None = described("An S3 server, as https://HOST[:PORT].")
    bucket: Annotated[str, text(values.bucket_name)] | None = described("A bucket that exists there.")
    region: Annotated[str, text(values.region)] | None = described("Its region. The default is us-east-1.")
    ca: PemFile | None = described("A PEM file that verifies the server. The default is the public CAs.")
    access_key_file: KeyFile | None = described("A file that holds the access key.")
    secret_key_file: KeyFile | None = described("A file that holds the secret key.")
    host: Text | None = described("One host of the inventory, instead of a bucket.")
    path: Annotated[str, text(directories.single)] | None = described("The directory on that host.")


class Backup(Section):
    """Encrypted backups, on a schedule."""

    to: Annotated[str, text(values.name)] = Field(description="One of `backup_stores`.")
    every: Annotated[int, text(values.interval)] = described(
        "Such as 6h; from 10s to 28d.", 86400, json_schema_extra={"default": "1d"}
    )
    keep: Annotated[int, text(values.duration)] = described(
        "For how long to keep each, such as 90d.", 30 * 86400, json_schema_extra={"default": "30d"}
    )

    @model_validator(mode="before")
    @classmethod
    def _no_months(cls, data: object) -> object:
        if isinstance(data, dict) and (
            found := re.fullmatch(r"(?i)([0-9]{1,2}) ?m", str(data.get("keep")).strip())
        ):
            with suppress(Invalid):
                if values.interval(str(data.get("every", "1d"))) <= 60 * int(found[1]):
                    return data
            fix = f"for months, write {31 * int(found[1])}d"
            raise Invalid("`m` is minutes, and that is less than `every`", fix, key="keep")
        return data


def _unless_false(value: object, read: ValidatorFunctionWrapHandler) -> object:
    """So that one tenant can do without what `defaults` gives."""
    return (
        False if isinstance(value, str) and value.strip().lower() in ("false", "no", "off") else read(value)
    )


class Gateway(Section):
    """One HTTPS endpoint in front of the tenant's servers."""

    hosts: Hosts = Field(description="The hosts that run it: an Ansible pattern, or a list of them.")
    port: Port | None = described("The port that clients use. Automatic unless given.")


class Bucket(Section):
    """A bucket to create and keep as described."""

    versioning: bool | None = described("Keep earlier versions of objects. Unless given, it stays as it is.")
    object_lock: bool = described("Allow retention and legal holds. Implies versioning.", False)
    public_read: bool = described("Let anyone read objects without keys.", False)
    quota: Size | None = described("The most that the bucket may hold, such as 10GiB.")
    expire_days: Annotated[int, Field(ge=1, le=36500), BeforeValidator(values.days)] | None = described(
        "Delete objects after this many days."
    )
    cors: (
        Annotated[list[Annotated[str, text(values.origin)]], Field(max_length=100), one_or_more(str)] | None
    ) = described("The origins whose web pages may call the bucket at the edge.")

    @model_validator(mode="after")
    def _lock_needs_versions(self) -> Self:
        if self.object_lock and self.versioning is False:
            raise Invalid("`object_lock` needs versioning", "remove `versioning: false`", key="versioning")
        return self


class User(Section):
    """A user with generated keys, and either grants or a policy."""

    read: Names | None = described("Buckets of this tenant that the user may read.")
    read_write: Names | None = described("Buckets of this tenant that the user may read and write.")
    policy: Annotated[dict[str, Any], from_file(Files.policy)] | None = described(
        "A JSON file with an IAM policy."
    )

    @model_validator(mode="after")
    def _grants_or_policy(self) -> Self:
        granted = self.read or self.read_write
        if granted and self.policy:
            raise Invalid("a user has grants or a policy, not both", "remove `policy` or the grants")
        if not granted and not self.policy:
            raise Invalid("the user has no access to anything", "add `read`, `read_write` or `policy`")
        return self


class Tenant(OnHosts):
    """One S3 service, with its own servers, port, keys and data."""

    topology: Annotated[Topology, choice(Topology)] | None = described(
        "standalone runs on one host; distributed spreads the data over several; cloud-scale uses Kubernetes."
    )
    engine: Annotated[str, choice(Engine)] = described("The server.", "minio")
    binary: Binary | None = described("The server executable. The default is {conda: latest}.")
    pools: dict[Name, Pool] | None = described(
        "Pools by name, instead of hosts and drives.", min_length=1, json_schema_extra=_NAMED
    )
    shared_drives: bool = described("Allow drives that share a filesystem with each other or with /.", False)
    parity: Annotated[int, Field(ge=0)] | None = described("Parity drives in each erasure set.")
    port: Port | None = described("The S3 port. Automatic unless given.")
    console: bool = described("Serve the web console, on a port of its own.", False)
    accept_known_holes: bool = described("Run an affected MinIO where no front can guard it.", False)
    durability: Annotated[Durability, choice(Durability)] = described(
        "strict keeps every acknowledged write through a power cut; relaxed trades the last ones for speed.",
        "strict",
    )
    size: Size | None = described("The most that it may store, after parity or copies, such as 100GiB.")
    encryption: bool = described("Encrypt its data at rest, with a key of its own.", False)
    region: Annotated[str, text(values.region)] = described("The region that clients sign for.", "us-east-1")
    env: Env | None = described("Variables for the server: text as written, or {file: PATH} for a secret.")
    limits: Limits | None = described("Memory and CPU limits for each server.")
    root: Root | None = described("Your own root keys, instead of generated ones.")
    domain: Annotated[str, text(values.domain)] | None = described(
        "A DNS name under which BUCKET.DOMAIN is served, or none."
    )
    tls: Tls | None = described("Further certificate names, or your own certificate.")
    gateway: Gateway | None = described("One HTTPS endpoint in front of the tenant.")
    publish: bool = described("Serve it at the edge, as https://TENANT.DOMAIN.", False)
    suspended: Annotated[PublicAccess, text(values.suspension, bool | Literal["read-only"])] = described(
        "Have the edge refuse its writes (read-only), or all its requests (true).", False
    )
    audit: bool = described("Record its requests at the edge, for `s3fleet audit`.", False)
    backup: (
        Annotated[Backup, WrapValidator(_unless_false, json_schema_input_type=Backup | Literal[False])] | None
    ) = described("Encrypted backups on a schedule, or false.")
    kubernetes: Kubernetes | None = described("For cloud-scale: the image, the cluster and the pods.")
    buckets: dict[Annotated[str, AfterValidator(values.bucket_name)], Bucket | None] | None = described(
        "Buckets by name."
    )
    users: dict[Name, User] | None = described("Users by label.", json_schema_extra=_NAMED)


class Fleet(Section):
    """The tenants that s3fleet deploys, and where."""

    model_config = ConfigDict(
        title="fleet.yml",
        json_schema_extra={
            "patternProperties": {"^x-": {"description": "Ignored: a place for anchors."}},
            "required": [key for key in REQUIRED if key != "tenants"],
            "if": {"required": ["include"]},
            "else": {"required": ["tenants"]},
        },
    )

    version: Annotated[str, text(values.version, Literal[1])] | None = described("The format's version: 1.")
    name: Annotated[str, text(values.name, str | int)] | None = described(
        "The fleet's name, which tells it from others on the same hosts."
    )
    inventory: Text | None = described("An Ansible inventory, or local for this machine.")
    known_hosts: Text | None = described("A file of SSH host keys, in addition to OpenSSH's.")
    connection: Annotated[Connection, choice(Connection)] = described(
        "How hosts are reached: over SSH sessions where they can be, or always through Ansible.", "auto"
    )
    ports: Annotated[range, text(values.port_range)] | None = described(
        "Where automatic ports come from. The default is 9001-9999."
    )
    tools: Tools | None = described("Where helper programs come from.")
    edge: Edge | None = described("One public entrance for the tenants that are published.")
    backup_stores: dict[Name, BackupStore] | None = described(
        "Where backups go, by name.", json_schema_extra=_NAMED
    )
    defaults: Tenant | None = described("Tenant keys for every tenant that does not give its own.")
    include: Text | None = described("A folder in which each NAME.yml holds the keys of one more tenant.")
    tenants: dict[Name, Tenant | None] | None = described(
        "Tenants by name; {} for none.", json_schema_extra=_NAMED
    )


def json_schema(tenant_file: bool = False) -> dict[str, Any]:
    top = Tenant if tenant_file else Fleet
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top.model_json_schema()}
