"""MinIO, and forks that keep its flags, variables and disk format, such as Silo."""

import base64
import hashlib
import hmac
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from orchestrator.engines.minio import endpoints, erasure, front, rules
from orchestrator.engines.minio.endpoints import FIRST_WITH_POOL_FILE, FIRST_WITH_POOL_FILE_V2
from orchestrator.engines.minio.private_listener import ADDRESS
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.errors import Refusal, refuse_if
from orchestrator.model.generation import FOLDER, Instance, Process
from orchestrator.model.inventory import url_host
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Build, Layout, Pool
from orchestrator.model.paths import SERVER
from orchestrator.model.spec import DOMAINS_VARIABLE, EnvValue, Tenant
from orchestrator.resources import host_program
from orchestrator.services.front import caddy
from orchestrator.services.front.launcher import IDLE_MEMORY, beside_sampler, sampled
from orchestrator.templating import render

if TYPE_CHECKING:
    from orchestrator.engines.admin import Admin, Identities, Recovery
    from orchestrator.engines.adoption import Adoption
    from orchestrator.s3.client import Client


_FIRST_SOUND_SILO = "2026-11-12"
_CERTIFICATE_LOGINS = "MINIO_IDENTITY_TLS_ENABLE"
_WRAPPER = "sync_renames.py"
# The year 2200. Monitoring must not lapse unnoticed, and a fixed date gives the same token on each run.
_TOKEN_EXPIRY = 7_258_118_400


class Minio:
    conda_package = "minio-server"
    executable = "minio"
    format_file = ".minio.sys/format.json"
    health_path = "/minio/health/cluster/read"
    write_health_path = "/minio/health/cluster"
    liveness_path = "/minio/health/live"
    own_paths = "minio", r"admin|bootstrap|grid|health|kms|lock|metrics|peer|peer-s3|prometheus|storage|v\d+"
    idle_memory, idle_bytes = 128 * 1024**2, 0
    peer_ports: tuple[str, ...] = ()
    data_variables: tuple[str, ...] = rules.DATA_VARIABLES
    key_variable: str | None = rules.KEY_VARIABLE
    sync_variable: str | None = rules.SYNC_VARIABLE
    capabilities = Capabilities(
        encryption=True,
        versioning=True,
        object_lock=True,
        policies=True,
        tags=True,
        console=True,
        containers=True,
        parity=True,
        prompt_quotas=False,
        reusable_access_keys=True,
        several_domains=True,
        storage_classes=True,
        multipart_checksums=True,
        bucket_settings=("tagging", "policy", "lifecycle"),
        keys_are_paths=True,
        binary_headers=True,
        parses_expires=True,
        metadata_limit=2048,
    )

    def admin(self, layout: Layout, nodes: Mapping[str, "Client"]) -> "Admin":
        from orchestrator.engines.minio.admin.admin import MinioAdmin

        return MinioAdmin()

    def identities(self) -> "Identities":
        from orchestrator.engines.minio.admin import identities

        return identities

    def recovery(self) -> "Recovery":
        from orchestrator.engines.minio.admin import recovery

        return recovery

    def adoption(self) -> "Adoption | None":
        from orchestrator.engines.minio.adoption.reading import MinioAdoption

        return MinioAdoption()

    check = staticmethod(rules.check)
    default_parity = staticmethod(erasure.default_parity)
    tolerance = staticmethod(erasure.tolerance)
    usable_bytes = staticmethod(erasure.usable_bytes)

    def set_size(self, tenant: Tenant, hosts: int, drives: int) -> int | None:
        return erasure.set_size(hosts * drives, hosts if tenant.kubernetes else None)

    def most_parity(self, set_size: int) -> int:
        return set_size // 2

    def layout_fault(self, layout: Layout) -> tuple[str, str] | None:
        return None

    def metrics_token(self, keys: Keys) -> str:
        """A JWT that names the user and is signed with their secret key."""

        def encoded(data: bytes) -> bytes:
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        parts = (
            {"alg": "HS512", "typ": "JWT"},
            {"sub": keys.access_key, "iss": "prometheus", "exp": _TOKEN_EXPIRY},
        )
        signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
        return (signed + b"." + encoded(hmac.digest(keys.secret_key.encode(), signed, "sha512"))).decode()

    def build_fault(self, build: Build) -> str | None:
        if build.product == "garage":
            return "this is Garage, which needs `engine: garage`"
        if build.release and build.release < FIRST_WITH_POOL_FILE:
            return (
                f"releases before {FIRST_WITH_POOL_FILE} cannot read pools from a file, so they cannot grow"
            )
        return None

    def has_known_holes(self, build: Build) -> bool:
        return build.product != "silo" or (build.release or "") < _FIRST_SOUND_SILO

    def needs_front(self, tenant: Tenant, build: Build) -> bool:
        if not self.has_known_holes(build):
            return False
        logins = tenant.env.get(_CERTIFICATE_LOGINS, EnvValue("off")).text.lower() in rules.ON
        if logins and not tenant.accept_known_holes:
            problem = (
                f"{build.label} takes writes without the secret key unless a front guards it, "
                "and logins by client certificate cannot pass through a front"
            )
            fix = f"use Silo {_FIRST_SOUND_SILO} or later, or set `accept_known_holes: true`"
            raise Refusal.at(tenant.where("env", _CERTIFICATE_LOGINS), problem, fix, "unsafe")
        return not logins

    def advisory(self, build: Build) -> str | None:
        if not build.release or not self.has_known_holes(build):
            return None
        if build.product == "silo":
            return f"Silo {build.release} has known security holes. Move to {_FIRST_SOUND_SILO} or later."
        return (
            f"MinIO {build.release} has known security holes that upstream will not fix, and a front closes "
            "only some (docs/advisories.md). The maintained fork is `binary: {conda: latest, package: silo}`."
        )

    def processes(self, instance: Instance, host: str, trust: str) -> list[Process]:
        layout, build = instance.layout, instance.builds[host]
        program = instance.paths.program(build.sha256, self.executable)
        directories = tuple(instance.paths.root + directory for directory in layout.slots(host))
        pools = [(pool, _drives(instance, pool)) for pool in layout.pools]
        guarded = self.needs_front(instance.tenant, build)
        listen = console_listen = "127.0.0.1" if instance.local else ""
        if origin := layout.origin:
            listen, console_listen = (
                url_host(on.get(host, "")) for on in (origin.listen, origin.console_listen)
            )
        addresses = (ADDRESS, f"{ADDRESS}:{front.CONSOLE_PORT}")
        if not guarded:
            addresses = (listen, f"{console_listen}:{layout.ports.get('console')}")
        server = _server(instance, build, trust, [drives for _, drives in pools], *addresses, guarded=guarded)
        files = dict(server.files)
        if (inherited := instance.secrets.inherited) and inherited.trust:
            files["certs/CAs/adopted.crt"] = inherited.trust
        if layout.origin and (kept := endpoints.adopted_arguments(instance, build.release)):
            storage = kept
        elif layout.topology == "standalone" and any(quote(path) != path for path in directories):
            storage = directories  # read from a file, a bare path would come out percent-encoded
        else:
            storage = ("--config", f"{FOLDER}/config.yaml")
            version = 1 if build.release and build.release < FIRST_WITH_POOL_FILE_V2 else 2
            files["config.yaml"] = render("minio/templates/config.yaml.j2", version=version, pools=pools)
        flags = front.ftp_certificate(server) if guarded else ()
        wrapper = (instance.paths.python, "-IS", f"{FOLDER}/{_WRAPPER}", instance.tenant.durability)
        server = replace(
            server,
            command=(*wrapper, *directories, "--", program, *server.command, *flags, *storage),
            check=(program, *server.check),
            files=files,
            programs={_WRAPPER: host_program(_WRAPPER)},
            directories=directories,
        )
        server = sampled(
            instance,
            server,
            address="127.0.0.1" if guarded or listen in ("", "0.0.0.0", "[::]") else listen.strip("[]"),
            port=layout.ports["s3"],
            certificate=f"{caddy.CONFIG}/{caddy.CERTIFICATE}",
            region=instance.tenant.region,
        )
        if not guarded:
            return [beside_sampler(instance.paths, server)]
        return [front.guarded(instance, host, server, listen, console_listen)]

    def container(self, instance: Instance, trust: str) -> Process:
        # As arguments: the server reads a pool file only if it owns it, and a mounted file is root's.
        pools = [_pod_range(instance, pool) for pool in instance.layout.pools]
        console = f":{instance.layout.ports.get('console')}"
        server = _server(
            instance, instance.builds[instance.layout.nodes[0]], trust, pools, "", console, guarded=False
        )
        # A replaced pod has a new address, and its peers would go on calling the old one for 30 s.
        return replace(server, command=(*server.command, "--dns-cache-ttl", "2s", *pools))


def _server(
    instance: Instance, build: Build, trust: str, pools: object, listen: str, console: str, *, guarded: bool
) -> Process:
    """All but where its executable and its drives are."""
    layout, root, origin = instance.layout, instance.secrets.root, instance.layout.origin
    env = _environment(instance, build, guarded)
    address = f"{listen}:{layout.ports['s3']}"
    command = ["server", "--quiet", "--certs-dir", f"{FOLDER}/certs", "--address", address]
    if "console" in layout.ports:
        command += ["--console-address", console]
    command += origin.flags if origin else ()
    # A lone server calls only itself, and only for its console: otherwise a new CA needs no restart.
    trust = trust if len(layout.nodes) > 1 or "console" in layout.ports else ""
    anchors = {
        "binary": build.image or build.sha256,
        "pools or addresses": hashlib.sha256(repr(pools).encode()).hexdigest(),
        "root keys": instance.secrets.mask_keys(root),
        "port": str(layout.ports["s3"]),
        "parity": str(layout.parity),
    }
    compared = {n: instance.secrets.mask(v.text) for n, v in env.items() if rules.is_compared(n)}
    return Process(
        role=SERVER,
        command=tuple(command),
        check=("--version",),
        certificate_file="certs/public.crt",
        key_file="certs/private.key",
        stop_seconds=70,  # saving its repair queue can take a minute
        ports=tuple(layout.ports[name] for name in ("s3", "console") if name in layout.ports),
        env=env,
        required_env=("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"),
        key_variables=(rules.KEY_VARIABLE,) if layout.server_has_key else (),
        files={"certs/CAs/ca.crt": trust} if trust else {},
        build=build,
        trust=trust,
        limited=True,
        lockstep={**anchors, **compared},
        anchors=anchors,
    )


def _pod_range(instance: Instance, pool: Pool) -> str:
    layout, volumes = instance.layout, len(pool.directories)
    assert layout.cluster
    path = pool.directories[0].replace("1", f"{{1...{volumes}}}") if volumes > 1 else pool.directories[0]
    pods = f"{pool.name}-{{0...{len(pool.hosts) - 1}}}.{layout.cluster.nodes_domain}"
    return f"https://{pods}:{layout.ports['s3']}{path}" if len(layout.nodes) > 1 else path


def _drives(instance: Instance, pool: Pool) -> list[str]:
    if instance.layout.topology == "standalone":
        return [instance.paths.root + directory for directory in pool.directories]
    return [instance.endpoint(host).url + quote(path) for host in pool.hosts for path in pool.directories]


def _environment(instance: Instance, build: Build, guarded: bool) -> dict[str, EnvValue]:
    tenant, layout = instance.tenant, instance.layout
    plain = {
        "MINIO_BROWSER": "on" if "console" in layout.ports else "off",
        "MINIO_SITE_REGION": tenant.region,
        "MINIO_UPDATE": "off",
    }
    if layout.drive_count > 1:
        # Pinned: the default follows the first pool, and would move when that pool is retired.
        plain["MINIO_STORAGE_CLASS_STANDARD"] = f"EC:{layout.parity}"
        if tenant.shared_drives:
            plain["MINIO_ROOTDRIVE_THRESHOLD_SIZE"] = "1B"
    if layout.origin:
        plain |= endpoints.adopted_environment(instance, build.release)
        if endpoints.takes_any_region(instance):
            del plain["MINIO_SITE_REGION"]
    if tenant.limits.memory:
        # Below the hard limit, so that Go collects garbage before the kernel kills.
        plain["GOMEMLIMIT"] = str((tenant.limits.memory - IDLE_MEMORY * guarded) * 9 // 10)
    if tenant.limits.cpu:
        plain["GOMAXPROCS"] = str(math.ceil(tenant.limits.cpu))
    single_sign_on = any(name.startswith("MINIO_IDENTITY_OPENID_") for name in tenant.env)
    if guarded and single_sign_on and "console" in layout.ports:
        # Otherwise the identity provider would send browsers back to the console's private address.
        console = replace(instance.endpoint(layout.nodes[0]), port=layout.ports["console"])
        plain["MINIO_BROWSER_REDIRECT_URL"] = console.url
    env = {name: EnvValue(text) for name, text in plain.items()} | dict(tenant.env)
    if tenant.durability == "strict" and instance.lazy_mounts != ():
        env[rules.SYNC_VARIABLE] = EnvValue("on")
    if guarded:  # it is there to stop forged addresses, which the front does, and it would hide the real ones
        env.pop("_MINIO_API_XFF_HEADER", None)
    if layout.server_has_key:
        refuse_if(rules.own_kms(tenant))  # an adopted server may have brought one
        env[rules.KEY_VARIABLE] = EnvValue(f"s3fleet:{instance.secrets.encryption_key}", secret=True)
    if layout.server_encrypts:  # for whatever gets past the front's default for each bucket
        env[rules.AUTO_ENCRYPTION] = EnvValue("on")
    if tenant.domain or layout.public_name:
        env[DOMAINS_VARIABLE] = EnvValue(",".join(instance.domains))
    env["MINIO_ROOT_USER"] = EnvValue(instance.secrets.root.access_key, secret=True)
    env["MINIO_ROOT_PASSWORD"] = EnvValue(instance.secrets.root.secret_key, secret=True)
    return dict(sorted(env.items()))
