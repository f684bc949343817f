"""The files and timers of a tenant's backups, and its way into a store."""

import hashlib
import json
from dataclasses import asdict

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from orchestrator.model import Json
from orchestrator.model.backup import RCLONE, Remote, derived
from orchestrator.model.generation import Instance
from orchestrator.model.inventory import url_host
from orchestrator.model.layout import Layout
from orchestrator.model.orders import Backup, StoreAccess
from orchestrator.model.paths import TenantPaths
from orchestrator.model.spec import StoreSpec
from orchestrator.resources import backup_files
from orchestrator.templating import render


def folder_name(key: str) -> str:
    """It names no tenant, and no two keys share one."""
    return f"s3fleet-{derived(key, 'folder')[:16]}"


def _ssh_key(key: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(derived(key, "ssh")))


def store_access(store: StoreSpec, key: str) -> StoreAccess:
    """A Unix user for each tenant, so that one tenant's hosts cannot reach another's backups."""
    public = _ssh_key(key).public_key()
    line = public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()
    user = f"s3f-store-{derived(key, 'user', store.path)[:16]}"
    return StoreAccess(user, f"{store.path}/{folder_name(key)}", line)


def bucket_remote(store: StoreSpec, key: str) -> Remote:
    assert store.keys
    options = {
        "type": "s3",
        "provider": "Minio",  # path style, and listings that encode their keys
        "endpoint": store.url,
        "region": store.region,
        "access_key_id": store.keys.access_key,
        "secret_access_key": store.keys.secret_key,
        "no_check_bucket": "true",
        "upload_concurrency": "1",
    }
    return Remote(store.name, key, options, f"{store.bucket}/{folder_name(key)}", ca=store.ca)


def local_remote(store: StoreSpec, key: str) -> Remote:
    return Remote(store.name, key, {"type": "local"}, f"{store.path}/{folder_name(key)}")


def host_remote(store: StoreSpec, key: str, address: str, port: int, host_keys: tuple[str, ...]) -> Remote:
    access = store_access(store, key)
    forms = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    options = {
        "type": "sftp",
        "host": url_host(address),
        "port": str(port),
        "user": access.user,
        "key_pem": _ssh_key(key).private_bytes(*forms).decode().replace("\n", "\\n"),
        "shell_type": "none",
        "set_modtime": "false",
        "connections": "8",  # sshd drops logins when ten are under way
    }
    name = address if port == 22 else f"[{address}]:{port}"
    known = "".join(f"{name} {host_key}\n" for host_key in host_keys)
    return Remote(store.name, key, options, access.folder, known_hosts=known)


def calendar(every: int, seed: str) -> str:
    """No gap is longer than `every`. Tenants are spread over the next smaller units."""
    spread = int(hashlib.sha256(seed.encode()).hexdigest(), 16)
    hour, minute, second = spread % 24, spread // 24 % 60, spread // 1440 % 60

    def each(first: int, stop: int, unit: int) -> str:
        """Written out, since with `/` systemd skips a turn where the step does not divide the range."""
        return ",".join(map(str, range(first, stop, every // unit)))

    if every >= 86400:
        return f"*-*-{each(1, 32, 86400)} {hour:02}:{minute:02}:{second:02}"
    if every >= 3600:
        return f"*-*-* {each(0, 24, 3600)}:{minute:02}:{second:02}"
    return f"*-*-* *:{each(0, 60, 60)}:{second:02}" if every >= 60 else f"*-*-* *:*:{each(0, 60, 1)}"


def _units(paths: TenantPaths, every: int) -> dict[str, str]:
    name, when = f"s3fleet-{paths.service('backup')}", calendar(every, paths.service("backup"))
    return {
        f"{name}@.service": render("systemd/backup.service.j2", paths=paths),
        f"{name}.timer": render("systemd/backup.timer.j2", paths=paths, instance="timer", calendar=when),
        f"{name}-poll.timer": render("systemd/backup.timer.j2", paths=paths, instance="poll"),
    }


def _drives(layout: Layout, host: str) -> Json:
    """As backup/hidden_keys.py takes them."""
    own = {node: list(layout.slots(node)) for node in layout.nodes}
    sets = [
        [(layout.nodes.index(node), own[node].index(path)) for node, path in members]
        for pool in layout.pools
        for members in pool.sets
    ]
    return {"nodes": layout.nodes, "directories": own[host], "sets": sets, "parity": layout.parity}


def job(
    instance: Instance, host: str, trust: str, hides_keys: bool, remote: Remote | None, cpu: str
) -> Backup:
    """Only the node that takes the backups has the `remote`. The others search their drives for it."""
    tenant, layout = instance.tenant, instance.layout
    assert tenant.backup
    port, nodes = layout.ports["s3"], sorted(layout.nodes, key=lambda node: node != host)
    addresses = [instance.addresses[node] for node in nodes]
    config: Json = {
        "tenant": tenant.name,
        "id": layout.id,
        "engine": layout.engine,
        "every": tenant.backup.every,
        "root": asdict(instance.secrets.root),
        "region": tenant.region,
        "trust": trust,
        "port": port,
        "endpoints": [(f"{url_host(each)}:{port}".removesuffix(":443"), each) for each in addresses],
        "number": layout.nodes.index(host),
        "drives": _drives(layout, host) if hides_keys else None,
    }
    if remote:
        rclone = instance.paths.program(layout.rclone_builds[cpu].sha256, RCLONE)
        config |= {
            "remote": asdict(remote),
            "rclone": rclone,
            "keep": tenant.backup.keep,
            "owner": f"{layout.id} {host}",
        }
    files = {**backup_files(), "job.json": json.dumps(config, indent=1) + "\n"}
    return Backup(files, _units(instance.paths, tenant.backup.every), check=bool(remote))
