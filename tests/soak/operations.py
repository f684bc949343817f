"""What an operator does during the soak. An operation yields its commands, and checks their effect.

`victim` is the host that the faults strike.
"""

import hashlib
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from tests import backups
from tests.binaries import NEW_MINIO, OLD_MINIO
from tests.driver import s3_client
from tests.lab.load import BUCKET
from tests.lab.project import eventually, release, served_certificate
from tests.soak.faults import JOB_FAULTS, STORE_FAULTS
from tests.soak.fleet import BYSTANDER, TWINS, spec_of
from tests.soak.impostor import upload


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    steps: int = 6  # about how many lines of progress it prints for a cluster, before it is done
    repeatable: bool = True  # after it has succeeded
    finished_when_it_says: str | None = None  # a refusal that means an earlier try got to the end
    calm: bool = False  # no fault strikes it
    faults: dict = field(default_factory=dict)  # that can strike only this command


def command(*arguments, **more):
    return Command(arguments, **more)


# In place of a command: the fleet must be well again. A copy can succeed while its tenant still recovers.
SETTLE = object()


def _once_up(project, ask):
    """A fault can strike just as a command succeeds. Only then may the nodes take a while to answer."""
    deadline = time.monotonic() + 90 * project.succeeded_under_faults
    while True:
        try:
            return ask()
        except (BotoCoreError, ClientError, OSError) as error:
            refused = (
                isinstance(error, ClientError) and error.response["ResponseMetadata"]["HTTPStatusCode"] < 500
            )
            if refused or time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def _await_nodes(project, tenant):
    def ask():
        if (running := set(project.pids(tenant))) != set(project.hosts_of(tenant)):
            raise ProcessLookupError(f"{tenant} runs on {sorted(running)}")

    _once_up(project, ask)


def _check_variable(project, tenant, name, value):
    _await_nodes(project, tenant)
    found = {node: env.get(name) for node, env in project.environments(tenant).items()}
    assert set(found.values()) == {value}, f"{name} is not {value}: {found}"


def _set_variable(project, tenant, name, value):
    project.tenants[tenant].setdefault("env", {})[name] = value
    yield command("deploy")
    _check_variable(project, tenant, name, value)


def rolling_setting(project, tenant, victim, chance):
    yield from _set_variable(project, tenant, "SOAK_MARK", str(chance.randrange(10**9)))


def shared_setting(project, tenant, victim, chance):
    yield from _set_variable(project, tenant, "MINIO_API_REQUESTS_MAX", str(chance.randrange(500, 10**5)))


def change_and_roll_back(project, tenant, victim, chance):
    before = project.tenants[tenant].get("env", {}).copy()
    yield from rolling_setting(project, tenant, victim, chance)
    project.tenants[tenant]["env"] = before
    yield command("rollback", tenant, repeatable=False, finished_when_it_says="undone already")
    _check_variable(project, tenant, "SOAK_MARK", before.get("SOAK_MARK"))


def new_bucket_and_user(project, tenant, victim, chance):
    name = f"extra-{chance.randrange(10**6)}"
    project.tenants[tenant]["buckets"][name] = {}
    project.tenants[tenant]["users"][name] = {"read_write": [name]}
    yield command("deploy", steps=1)
    s3 = s3_client(project.credentials(tenant, "--user", name))
    try:
        _once_up(project, lambda: s3.put_object(Bucket=name, Key="k", Body=b"x"))
    except ClientError as error:
        assert error.response["Error"]["Code"] == "InsufficientStorage", error
        time.sleep(5)  # a drive has just run out, and Garage's front is still looking for short blocks
        s3.put_object(Bucket=name, Key="k", Body=b"x")


def resize(project, tenant, victim, chance):
    """Up, which grows its volumes, and down again, which copies them."""
    for mib in (chance.randrange(950, 1200), 900):
        project.tenants[tenant]["size"] = f"{mib}MiB"
        yield command("deploy")
        script = f"df --output=size -m {project.tenants[tenant]['drives']}/{tenant} | tail -1"
        for host, size in project.everywhere(script, project.hosts_of(tenant)).items():
            assert mib < int(size) < 1.12 * mib, f"{host} has a volume of {size} MiB"


def restart(project, tenant, victim, chance):
    before = project.pids(tenant)
    yield command("restart", tenant)
    assert not set(before.items()) & set(project.pids(tenant).items()), "a node did not restart"


def _rotate_keys(project, tenant, option, whose):
    old = project.credentials(tenant, *whose)
    yield command("rotate", tenant, *option, steps=1 if whose else 6)
    new = project.credentials(tenant, *whose)

    def use(keys, endpoint):
        _once_up(project, lambda: s3_client(keys, endpoint).list_objects_v2(Bucket=BUCKET, MaxKeys=1))

    for endpoint in new["endpoints"]:
        use(new, endpoint)
        with pytest.raises(ClientError, match=r"SignatureDoesNotMatch|InvalidAccessKeyId|AccessDenied"):
            use(old, endpoint)


def rotate_root(project, tenant, victim, chance):
    yield from _rotate_keys(project, tenant, ["--root"], [])
    project.traffic.follow(tenant)  # Garage's access key is new too


def rotate_user(project, tenant, victim, chance):
    yield from _rotate_keys(project, tenant, ["--user", "spare"], ["--user", "spare"])


def _rotate_tls(project, tenant, option):
    def serials():
        keys = project.credentials(tenant)
        return {served_certificate(url, keys["ca_bundle"])["serialNumber"] for url in keys["endpoints"]}

    old = serials()
    yield command("rotate", tenant, option, steps=2)
    assert not old & _once_up(project, serials), "a node serves its old certificate"


def rotate_certificate(project, tenant, victim, chance):
    yield from _rotate_tls(project, tenant, "--certs")


def rotate_ca(project, tenant, victim, chance):
    yield from _rotate_tls(project, tenant, "--ca")


def heal(project, tenant, victim, chance):
    yield command("heal", tenant, steps=2)


def stop_and_start(project, tenant, victim, chance):
    yield command("stop", tenant, steps=2)
    assert project.pids(tenant) == {}, "a node still runs"
    yield command("start", tenant, steps=3)


def maintenance(project, tenant, victim, chance):
    yield command("maintenance", victim, "--begin", "-t", tenant, steps=2)
    assert victim not in project.pids(tenant), "the node still runs"
    yield command("maintenance", victim, "--end", "-t", tenant, steps=3)


def replace_host(project, tenant, victim, chance):
    new = project.standby(tenant)
    (old,) = TWINS[tenant] - {new}
    project.tenants[tenant]["hosts"] = [new if host == old else host for host in project.hosts_of(tenant)]
    yield command("replace-host", old, new)
    _await_nodes(project, tenant)
    project.wipe(old)
    project.traffic.follow(tenant)


def arrive(project, tenant, spec):
    project.tenants[tenant] = spec
    yield command("deploy")
    project.traffic.add(tenant)


def leave(project, tenant):
    project.traffic.retire(tenant)
    del project.tenants[tenant]
    yield command(
        "destroy", tenant, "--purge-data", steps=2, repeatable=False, finished_when_it_says="no tenant"
    )


def _purge(project, tenant):
    yield from leave(project, tenant)
    paths = [project.home(tenant), *(f"{drive}/data/{tenant}" for _, drive in project.drives_of(tenant))]
    left = project.everywhere(f"ls -d {' '.join(paths)}", project.hosts_of(tenant), check=False)
    assert not any(left.values()), f"the purge left {left}"


def upgrade(project, tenant, victim, chance):
    """A tenant's whole life: it is deployed, upgraded and purged."""
    spec = spec_of(tenant)
    if spec.get("engine") == "garage":  # the tests have one release of it, so this is another build
        new = {"path": str(project.folder / "garage")}
        Path(new["path"]).write_bytes(Path(spec["binary"]["path"]).read_bytes() + b"\0")
        Path(new["path"]).chmod(0o755)
    else:
        spec["binary"], new = release(OLD_MINIO), release(NEW_MINIO)
    yield from arrive(project, tenant, spec)
    spec["binary"] = new
    yield command("deploy")
    digest = hashlib.sha256(Path(new["path"]).read_bytes()).hexdigest()
    children = f"pgrep -P $(systemctl show --value -p MainPID {project.unit(tenant)})"
    script = f"for pid in $({children}); do sha256sum /proc/$pid/exe; done"
    keys = project.credentials(tenant)
    for endpoint in keys["endpoints"]:
        _once_up(project, s3_client(keys, endpoint).list_buckets)
    for host, digests in project.everywhere(script, project.hosts_of(tenant), check=False).items():
        assert digest in digests, f"{host} does not run the new binary"
    yield from _purge(project, tenant)


def add_pool(project, tenant, victim, chance):
    spec = spec_of(tenant)
    new = spec["pools"].pop("new")
    yield from arrive(project, tenant, spec)
    project.traffic.fill(tenant, 60)
    spec["pools"]["new"] = new
    yield command("deploy")
    _await_nodes(project, tenant)
    project.traffic.follow(tenant)
    project.traffic.fill(tenant, 60)
    script = f"find {new['drives']}/{tenant} -type f -size +16k | grep -Ev '/meta/|/.minio.sys/' | head -1"
    assert any(project.everywhere(script, new["hosts"]).values()), "no object went to the new pool"
    yield from _purge(project, tenant)


def drain(project, tenant, victim, chance):
    """On a tenant of its own, since MinIO takes minutes to move a thousand objects."""
    yield from arrive(project, tenant, spec := spec_of(tenant))
    project.traffic.fill(tenant, 250)
    yield command("drain", tenant, "old", steps=4, repeatable=False)
    del spec["pools"]["old"]
    yield command("deploy")
    project.traffic.follow(tenant)
    yield command("destroy", tenant, "--pool", "old", "--purge-data", calm=True)
    yield from _purge(project, tenant)


def _client(project, tenant):
    """A new one, since a power cut may have ended the connections of the last."""
    return backups.client(project.credentials(tenant))


def _fill(s3, bucket, chance, numbers):
    for number in numbers:
        s3.put_object(Bucket=bucket, Key=f"k{number}", Body=chance.randbytes(chance.randrange(400_000)))


def _typed(s3, bucket):
    """Garage serves an object that has no type without one. MinIO cannot, and gives its default."""
    found = backups.current(s3, bucket)
    return {
        key: each | {"ContentType": each["ContentType"] or "binary/octet-stream"}
        for key, each in found.items()
    }


def migrate(project, tenant, victim, chance):
    """One bucket out to another tenant, and then one in from it."""
    for source, destination in ((tenant, BYSTANDER), (BYSTANDER, tenant)):
        bucket, s3 = f"moved-{chance.randrange(10**6)}", _client(project, source)
        s3.create_bucket(Bucket=bucket)
        backups.fill_plainly(s3, bucket)
        _fill(s3, bucket, chance, range(100))
        before = _typed(s3, bucket)
        yield command("migrate", source, destination, "--bucket", bucket, steps=3)
        yield SETTLE
        for name in (source, destination):
            assert _typed(_client(project, name), bucket) == before, f"{name}'s bucket differs"


def back_up_and_restore(project, tenant, victim, chance):
    """The second backup builds on the first, and an emptied bucket is restored from it."""
    bucket, s3 = f"saved-{chance.randrange(10**6)}", _client(project, tenant)
    s3.create_bucket(Bucket=bucket)
    if is_versioned := tenant != "garage":
        backups.fill_with_history(s3, bucket)
    picture = backups.history if is_versioned else backups.current
    for numbers in (range(40), range(20, 60)):
        _fill(s3, bucket, chance, numbers)
        before = picture(s3, bucket)
        yield command("backup", tenant, steps=1, faults=STORE_FAULTS | JOB_FAULTS)
        yield SETTLE
        s3 = _client(project, tenant)
    yield command("backup", tenant, "--verify", calm=True)
    for key, version in before if is_versioned else ((key, None) for key in before):
        s3.delete_object(Bucket=bucket, Key=key, **({"VersionId": version} if version else {}))
    yield command("restore", tenant, "--bucket", bucket, steps=3, faults=STORE_FAULTS)
    yield SETTLE
    assert picture(_client(project, tenant), bucket) == before, "the restore differs"


def _uploads_at_the_edge(project, tenant, keys):
    """The status that each of its hosts gives to an upload with the right secret."""
    return {door.address: door.status(upload(door, keys, "right")) for door in project.edge_doors(tenant)}


def _await_edge(project, tenant, keys, status):
    found = {}

    def agrees():
        found.update(_uploads_at_the_edge(project, tenant, keys))
        assert status == 200 or 200 not in found.values(), f"the edge still takes uploads: {found}"
        return set(found.values()) <= ({status} if status else {0, 404})

    eventually(agrees, 60, explain=lambda: found)  # a host that has just booted may not listen yet


def publish(project, tenant, victim, chance):
    """It is withdrawn, and published again."""
    keys = project.credentials(tenant, "--user", "app")
    for is_published, status in ((False, 0), (True, 200)):
        project.tenants[tenant]["publish"] = is_published
        if "audit" in project.tenants[tenant]:
            project.tenants[tenant]["audit"] = is_published
        yield command("deploy", steps=1)
        _await_edge(project, tenant, keys, status)


def suspend(project, tenant, victim, chance):
    keys = project.credentials(tenant, "--user", "app")
    for suspended, status in ((chance.choice([True, "read-only"]), 403), (False, 200)):
        project.tenants[tenant]["suspended"] = suspended
        yield command("deploy", steps=1)
        _await_edge(project, tenant, keys, status)


def edge_maintenance(project, tenant, victim, chance):
    keys, address = project.credentials(tenant, "--user", "app"), project.lab.address(victim)
    yield command("maintenance", victim, "--begin", steps=1)
    assert _uploads_at_the_edge(project, tenant, keys)[address] == 0, "the edge still listens there"
    yield command("maintenance", victim, "--end", steps=1)
    _await_edge(project, tenant, keys, 200)


# With the tenants that each may be done to. A MinIO cluster's CA rotation is slow, and has its own test.
OPERATIONS = {
    rolling_setting: ["minio", "garage", "solo", "published"],
    shared_setting: ["minio", "solo"],
    change_and_roll_back: ["garage", "solo"],
    new_bucket_and_user: ["minio", "garage", "solo"],
    restart: ["minio", "garage", "solo", "sized-garage", "published-garage"],
    rotate_root: ["minio", "garage", "solo", "sized", "published"],
    rotate_user: ["minio", "garage"],
    rotate_certificate: ["minio", "garage"],
    rotate_ca: ["garage", "solo", "published"],
    heal: ["minio", "garage", "sized-garage"],
    stop_and_start: ["minio", "garage", "solo", "sized"],
    maintenance: ["minio", "garage", "sized-garage"],
    replace_host: ["minio", "garage"],
    upgrade: ["solo-guest", "minio-guest", "garage-guest"],
    add_pool: ["minio-pools", "garage-pools"],
    drain: ["minio-pools", "versioned-pools", "garage-pools"],
    migrate: ["minio", "garage", "solo"],
    back_up_and_restore: ["minio", "garage", "solo", "sized"],
    resize: ["sized", "sized-garage"],
    publish: ["published", "published-garage"],
    suspend: ["published", "published-garage"],
    edge_maintenance: ["published"],
}
