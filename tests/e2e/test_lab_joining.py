"""A MinIO node that comes back by itself, as after a boot, gives no client a wrong answer."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from urllib.error import HTTPError

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from tests.driver import default_client, s3_client
from tests.lab.load import BUCKET
from tests.lab.project import NODES, distributed, eventually, fetch
from tests.missed_writes import UNTIL

pytestmark = [pytest.mark.lab, pytest.mark.full]


def deployed(project, hosts=NODES):
    project.tenants["acme"] = distributed(hosts, buckets={BUCKET: {}})
    project.deploy()
    keys = project.credentials("acme")
    clients = (s3_client(keys, endpoint, connect_timeout=2) for endpoint in keys["endpoints"])
    return dict(zip(hosts, clients, strict=True))


def first_answer(call, **arguments):
    def attempt():
        with suppress(BotoCoreError):
            try:
                return call(**arguments)
            except ClientError as error:
                assert error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500, error
        return None

    return eventually(attempt)


def refusals(s3, key, bucket=BUCKET):
    found = []
    for read in (s3.get_object, s3.head_object):
        with pytest.raises(ClientError) as refusal:
            read(Bucket=bucket, Key=key)
        found.append(refusal.value.response["Error"]["Code"])
    return found


def test_a_nodes_first_write_reaches_every_drive(lab, lab_project):
    project, nodes = lab_project, deployed(lab_project)
    for number, hosts in enumerate([*([host] for host in NODES), NODES, NODES]):
        project.everywhere(f"systemctl stop {project.unit('acme')}", hosts)
        project.everywhere(f"systemctl start {project.unit('acme')}", hosts)
        with ThreadPoolExecutor() as pool:
            puts = {f"{number}-{host}": nodes[host].put_object for host in hosts}
            list(pool.map(lambda put: first_answer(put[1], Bucket=BUCKET, Key=put[0]), puts.items()))
        for host in NODES:
            assert {f"./{BUCKET}/{key}/xl.meta" for key in puts} <= project.objects_on(
                host, "/disk1/data/acme"
            )


def test_settings_that_changed_while_a_host_was_down_hold_from_its_first_write(lab, lab_project):
    nodes = deployed(lab_project)
    with lab.dead("pt1"):
        first_answer(nodes["pt2"].create_bucket, Bucket="locked", ObjectLockEnabledForBucket=True)
        nodes["pt2"].put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration={"Status": "Enabled"})
        lab.kill(*NODES[1:])
        lab.boot("pt2")
    try:  # pt1 and pt2 start with one current copy of the settings, where they need two
        for host in NODES[:2]:
            first_answer(nodes[host].list_buckets)
    finally:
        lab.boot(*NODES[2:])
    for host, s3 in nodes.items():
        for bucket in (BUCKET, "locked"):
            assert first_answer(s3.put_object, Bucket=bucket, Key=host).get("VersionId"), (host, bucket)
        assert s3.get_object_lock_configuration(Bucket="locked")["ObjectLockConfiguration"]


def test_an_object_is_called_missing_only_while_enough_drives_can_tell(lab, lab_project):
    project, s3 = lab_project, deployed(lab_project)["pt1"]
    unit = project.unit("acme")
    codes = partial(refusals, s3)
    s3.put_object(Bucket=BUCKET, Key="stored", Body=b"text")
    assert codes("absent") == ["NoSuchKey", "404"]
    torn = f"/disk1/data/acme/{BUCKET}/torn"
    s3.put_object(Bucket=BUCKET, Key="torn", Body=b"old")
    lab.ssh("pt1", f"cp {torn}/xl.meta /run/old.meta")
    s3.put_object(Bucket=BUCKET, Key="torn", Body=b"new")
    lab.ssh("pt4", f"systemctl stop {unit}")
    assert codes("absent") == ["NoSuchKey", "404"]
    # As if one drive had missed the key, and an overwrite had reached only another.
    lab.ssh("pt1", f"cat /run/old.meta >{torn}/xl.meta")
    lab.ssh("pt2", f"rm -r {torn}")
    assert codes("torn") == ["SlowDown", "503"]
    lab.ssh("pt3", f"systemctl stop {unit}")
    lab.ssh("pt2", f"rm -r /disk1/data/acme/{BUCKET}/stored")  # as if it had missed the write
    assert codes("stored") == ["SlowDown", "503"]
    project.everywhere(f"systemctl start {unit}", NODES[2:])
    assert first_answer(s3.get_object, Bucket=BUCKET, Key="stored")["Body"].read() == b"text"
    eventually(lambda: codes("absent") == ["NoSuchKey", "404"])


def test_on_three_hosts_an_object_that_one_missed_is_not_called_missing_while_another_is_down(
    lab, lab_project
):
    project, s3 = lab_project, deployed(lab_project, NODES[:3])["pt1"]
    stored = ["stored", "é [+%41?*\\", "folder/"]
    for key in (*stored, "prefix/key"):
        s3.put_object(Bucket=BUCKET, Key=key)
    s3.create_bucket(Bucket="kept", ObjectLockEnabledForBucket=True)
    s3.put_object(Bucket="kept", Key="deleted")
    s3.delete_object(Bucket="kept", Key="deleted")
    lab.ssh("pt3", f"systemctl stop {project.unit('acme')}")
    lab.ssh("pt1", f"rm -r /disk1/data/acme/{BUCKET}/*")  # as if it had missed the writes
    for key in stored:
        assert refusals(s3, key) == ["SlowDown", "503"]
    for key, bucket in (("absent", BUCKET), ("prefix", BUCKET), ("s*", BUCKET), ("deleted", "kept")):
        assert refusals(s3, key, bucket) == ["NoSuchKey", "404"]
    assert refusals(s3, "any", "absent") == ["NoSuchBucket", "404"]
    with pytest.raises(ClientError, match="NoSuchUpload"):
        s3.list_parts(Bucket=BUCKET, Key="stored", UploadId="absent")


@pytest.mark.parametrize("outage", ["cut off", "frozen"])
def test_a_node_that_ran_on_while_it_was_away_heeds_what_changed_meanwhile(lab, lab_project, outage):
    project, nodes = lab_project, deployed(lab_project)
    keys, began = project.credentials("acme"), int(time.time())
    s3 = s3_client(keys, keys["endpoints"][1], read_timeout=120)  # it may wait for the node that is away
    admin = {**keys, "endpoint": keys["endpoints"][1]}
    project.mc(admin, "admin", "user", "add", "t", "leaver", "leavers-secret")
    project.mc(admin, "admin", "policy", "attach", "t", "readwrite", "--user", "leaver")
    project.mc(admin, "anonymous", "set", "download", f"t/{BUCKET}")
    s3.put_object(Bucket=BUCKET, Key="private")
    leaver = s3_client({**keys, "access_key": "leaver", "secret_key": "leavers-secret"}, keys["endpoints"][0])
    public = partial(fetch, f"{keys['endpoints'][0]}/{BUCKET}/private", keys["ca_bundle"])
    leaver.head_object(Bucket=BUCKET, Key="private")
    public().close()

    signal = f"systemctl kill -s %s {project.unit('acme')}"
    frozen = lab.altered("pt1", signal % "STOP", signal % "CONT")
    with frozen if outage == "frozen" else lab.partitioned("pt1", peers=True):
        time.sleep(35)  # until the peers have hung up
        assert project.mc(admin, "admin", "user", "rm", "t", "leaver").returncode == 0
        s3.delete_bucket_policy(Bucket=BUCKET)
        s3.put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration={"Status": "Enabled"})
        if outage == "frozen":  # Caddy and MinIO thaw first, and the launcher that would notice comes last
            lab.ssh("pt1", f"pkill -CONT -P $(systemctl show -p MainPID --value {project.unit('acme')})")
            for _ in range(5):
                time.sleep(1)
                with pytest.raises(HTTPError, match="503"):
                    public()
            for key in ("minio/storage-report.csv", "minio/storage/report.csv", "minio/health/live.txt"):
                with pytest.raises(HTTPError, match="503"):  # under a bucket's host name, these are objects
                    fetch(f"{keys['endpoints'][0]}/{key}", keys["ca_bundle"])
            fetch(f"{keys['endpoints'][0]}/minio/health/live", keys["ca_bundle"]).close()
    assert first_answer(nodes["pt1"].put_object, Bucket=BUCKET, Key="first").get("VersionId")
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        leaver.get_object(Bucket=BUCKET, Key="private")
    with pytest.raises(HTTPError, match="403"):
        public()
    said = project.everywhere(f"journalctl -o cat -u {project.unit('acme')} --since @{began}", NODES)
    assert [host for host in NODES if "restarting MinIO" in said[host]] == ["pt1"]


def test_a_lock_is_acknowledged_only_once_the_first_drive_has_it(lab, lab_project):
    project, s3 = lab_project, deployed(lab_project)["pt2"]
    keys, unit = project.credentials("acme"), project.unit("acme")
    s3.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    held, retained = (
        {"Bucket": "locked", "Key": key, "VersionId": s3.put_object(Bucket="locked", Key=key)["VersionId"]}
        for key in ("held", "retained")
    )
    hold, until = {"Status": "ON"}, {"Mode": "COMPLIANCE", "RetainUntilDate": UNTIL}
    patient = default_client(keys, keys["endpoints"][1])
    with ThreadPoolExecutor() as pool:
        with lab.altered("pt1", f"systemctl stop {unit}", f"systemctl start {unit}"):
            calls = [
                pool.submit(patient.put_object_legal_hold, **held, LegalHold=hold),
                pool.submit(patient.put_object_retention, **retained, Retention=until),
            ]
            stranger = s3_client({**keys, "secret_key": "wrong"}, keys["endpoints"][1])
            with pytest.raises(ClientError, match="must record holds and retention"):
                stranger.put_object_legal_hold(**held, LegalHold=hold)
            s3.put_object(Bucket="locked", Key="new", ObjectLockLegalHoldStatus="ON")
            time.sleep(3)
            assert not any(call.done() for call in calls)
        for call in calls:
            call.result()
    for version in (held, retained):
        with pytest.raises(ClientError, match="WORM protected"):
            s3.delete_object(**version)
