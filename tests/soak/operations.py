"""What an operator does during the soak. An operation yields its commands, and checks their effect.

`victim` is the host that the faults strike.
"""

import time
from dataclasses import dataclass

import pytest
from botocore.exceptions import ClientError

from tests import backups
from tests.binaries import NEW_MINIO, OLD_MINIO
from tests.driver import read_until, s3_client
from tests.lab.load import BUCKET, Load
from tests.lab.project import release, served_certificate, standalone
from tests.soak.fleet import LONE_HOST, POOLS, TWINS, access, garage, hosts_of, standby


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    steps: int = 6  # about how many lines of progress it prints for a cluster, before it is done
    repeatable: bool = True  # after it has succeeded
    finished_when_it_says: str | None = None  # a refusal that means an earlier try got to the end
    calm: bool = False  # no fault strikes it


def command(*arguments, **more):
    return Command(arguments, **more)


def _set_variable(project, tenant, name, value):
    project.tenants[tenant].setdefault("env", {})[name] = value
    yield command("deploy")
    for host in hosts_of(project, tenant):
        assert project.environment(tenant, host).get(name) == value, f"{host} runs without the new {name}"


def rolling_setting(project, tenant, victim, chance):
    yield from _set_variable(project, tenant, "SOAK_MARK", str(chance.randrange(10**9)))


def shared_setting(project, tenant, victim, chance):
    yield from _set_variable(project, tenant, "MINIO_API_REQUESTS_MAX", str(chance.randrange(500, 10**5)))


def change_and_roll_back(project, tenant, victim, chance):
    before = project.tenants[tenant].get("env", {}).copy()
    yield from rolling_setting(project, tenant, victim, chance)
    project.tenants[tenant]["env"] = before
    yield command("rollback", tenant, repeatable=False, finished_when_it_says="undone already")
    for host in hosts_of(project, tenant):
        assert project.environment(tenant, host).get("SOAK_MARK") == before.get("SOAK_MARK"), host


def new_bucket_and_user(project, tenant, victim, chance):
    name = f"extra-{chance.randrange(10**6)}"
    project.tenants[tenant]["buckets"][name] = {}
    project.tenants[tenant]["users"][name] = {"read_write": [name]}
    yield command("deploy", steps=1)
    s3 = s3_client(project.credentials(tenant, "--user", name))
    try:
        s3.put_object(Bucket=name, Key="k", Body=b"x")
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
        for host, size in project.everywhere(script, hosts_of(project, tenant)).items():
            assert mib < int(size) < 1.12 * mib, f"{host} has a volume of {size} MiB"


def restart(project, tenant, victim, chance):
    before = project.pids(tenant)
    yield command("restart", tenant)
    assert not set(before.items()) & set(project.pids(tenant).items()), "a node did not restart"


def _rotate_keys(project, tenant, option, whose):
    old = project.credentials(tenant, *whose)
    yield command("rotate", tenant, *option, steps=1 if whose else 6)
    new = project.credentials(tenant, *whose)
    for endpoint in new["endpoints"]:
        s3_client(new, endpoint).list_objects_v2(Bucket=BUCKET, MaxKeys=1)
        with pytest.raises(ClientError, match=r"SignatureDoesNotMatch|InvalidAccessKeyId|AccessDenied"):
            s3_client(old, endpoint).list_objects_v2(Bucket=BUCKET, MaxKeys=1)


def rotate_root(project, tenant, victim, chance):
    yield from _rotate_keys(project, tenant, ["--root"], [])


def rotate_user(project, tenant, victim, chance):
    yield from _rotate_keys(project, tenant, ["--user", "spare"], ["--user", "spare"])


def _rotate_tls(project, tenant, option):
    def serials():
        keys = project.credentials(tenant)
        return {served_certificate(url, keys["ca_bundle"])["serialNumber"] for url in keys["endpoints"]}

    old = serials()
    yield command("rotate", tenant, option, steps=2)
    assert not old & serials(), "a node serves its old certificate"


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
    new = standby(project, tenant)
    (old,) = TWINS[tenant] - {new}
    project.tenants[tenant]["hosts"] = [new if host == old else host for host in hosts_of(project, tenant)]
    yield command("replace-host", old, new)
    assert new in project.pids(tenant) and old not in project.pids(tenant)
    project.wipe(old)


def whole_life(project, tenant, victim, chance):
    """A tenant of its own is deployed, upgraded and purged."""
    project.tenants[tenant] = standalone(
        LONE_HOST, "/disk3/data", binary=release(OLD_MINIO), buckets={BUCKET: {}}
    )
    yield command("deploy")
    s3_client(project.credentials(tenant)).put_object(Bucket=BUCKET, Key="k", Body=b"old")
    project.tenants[tenant]["binary"] = release(NEW_MINIO)
    yield command("deploy")
    assert s3_client(project.credentials(tenant)).get_object(Bucket=BUCKET, Key="k")["Body"].read() == b"old"
    del project.tenants[tenant]
    yield command(
        "destroy", tenant, "--purge-data", steps=2, repeatable=False, finished_when_it_says="no tenant"
    )
    assert project.holds(LONE_HOST, f"! test -e /disk3/data/{tenant} && ! test -e {project.home(tenant)}")


def drain(project, tenant, victim, chance):
    """On a tenant of its own, since MinIO takes minutes to move a thousand objects."""
    pools = {name: {"hosts": hosts, "drives": drives} for name, (hosts, drives) in POOLS[tenant].items()}
    engine = garage() if tenant.startswith("garage") else {}
    project.tenants[tenant] = {"topology": "distributed", "pools": pools, **engine, **access()}
    project.deploy("-t", tenant)
    with project.clients.of(tenant) as load:
        load.fill(250)
        yield command("drain", tenant, "old", steps=4, repeatable=False)
        del pools["old"]
        yield command("deploy", calm=True)
        load.clients = Load.failing_over(project.credentials(tenant, "--user", "app")).clients
        yield command("destroy", tenant, "--pool", "old", "--purge-data", calm=True)
        project.clients.check()
    del project.tenants[tenant]
    yield command("destroy", tenant, "--purge-data", calm=True)


def _kill_backup_soon(project, tenant, delay):
    """On its host. The command that asked for it fails, and is run again."""
    kill = f"systemctl kill --signal=KILL 's3fleet-{project.name}.{tenant}.backup@*'"
    host = hosts_of(project, tenant)[0]
    with project.start("backup", tenant) as asking:
        read_until(asking, "Backing up", [])
        time.sleep(delay)
        project.lab.ssh(host, kill, check=False)
        print(f"  killed the job after {delay:.1f} s: {asking.communicate()[1].splitlines()[-2:]}")


def back_up_and_restore(project, tenant, victim, chance):
    bucket, s3 = f"saved-{chance.randrange(10**6)}", backups.client(project.credentials(tenant))
    s3.create_bucket(Bucket=bucket)
    if is_versioned := tenant != "garage":
        backups.fill_with_history(s3, bucket)
    for number in range(60):
        s3.put_object(Bucket=bucket, Key=f"k{number}", Body=chance.randbytes(chance.randrange(400_000)))
    picture = backups.history if is_versioned else backups.current
    before = picture(s3, bucket)
    for _ in range(2):
        _kill_backup_soon(project, tenant, chance.uniform(0.3, 2.5))
    yield command("backup", tenant, steps=1)
    yield command("backup", tenant, "--verify", calm=True)
    s3 = backups.client(project.credentials(tenant))  # a power cut may have ended the other's connections
    for key, version in before if is_versioned else ((key, None) for key in before):
        s3.delete_object(Bucket=bucket, Key=key, **({"VersionId": version} if version else {}))
    yield command("restore", tenant, "--bucket", bucket, steps=3)
    assert picture(backups.client(project.credentials(tenant)), bucket) == before, "the restore differs"


# With the tenants that each may be done to. A MinIO cluster's CA rotation is slow, and has its own test.
OPERATIONS = {
    rolling_setting: ["minio", "garage", "solo"],
    shared_setting: ["minio", "solo"],
    change_and_roll_back: ["garage", "solo"],
    new_bucket_and_user: ["minio", "garage", "solo"],
    restart: ["minio", "garage", "solo"],
    rotate_root: ["minio", "garage", "solo", "sized"],
    rotate_user: ["minio", "garage"],
    rotate_certificate: ["minio", "garage"],
    rotate_ca: ["garage", "solo"],
    heal: ["minio", "garage"],
    stop_and_start: ["minio", "garage", "solo", "sized"],
    maintenance: ["minio", "garage", "sized-garage"],
    replace_host: ["minio", "garage"],
    whole_life: ["guest"],
    drain: list(POOLS),
    back_up_and_restore: ["minio", "garage", "solo"],
    resize: ["sized", "sized-garage"],
}
