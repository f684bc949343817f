"""A drain destroys no hidden key, and publishes no object that a tag guards."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from signal import SIGKILL

import pytest

from tests.driver import s3_client
from tests.lab.project import NODES, distributed, eventually

pytestmark = [pytest.mark.lab, pytest.mark.full]
DATA = "/disk1/data/acme"
LATER = datetime(2040, 1, 2, tzinfo=UTC)


def test_a_drain_refuses_by_name_and_then_keeps_everything(lab, lab_project):
    project = lab_project
    acme = project.tenants["acme"] = distributed()
    project.deploy()
    s3 = s3_client(project.credentials("acme"))
    s3.create_bucket(Bucket="files")
    keys = ["reports", "reports/2024.csv", *map(str, range(40))]
    for key in keys:
        s3.put_object(Bucket="files", Key=key, Body=key.encode(), Tagging="class=secret", Expires=LATER)
    public = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    public["Resource"] = "arn:aws:s3:::files/*"
    secret = {"StringEquals": {"s3:ExistingObjectTag/class": "secret"}}
    statements = [public, {**public, "Effect": "Deny", "Condition": secret}]
    s3.put_bucket_policy(
        Bucket="files", Policy=json.dumps({"Version": "2012-10-17", "Statement": statements})
    )

    project.run("maintenance", "pt4", "--begin", "--yes")
    s3.put_object(Bucket="files", Key="reports/missed", Body=b"missed")
    project.run("maintenance", "pt4", "--end", "--yes")
    assert "./files/reports/missed/xl.meta" in project.objects_on("pt4", DATA)

    main = {key: acme.pop(key) for key in ("hosts", "drives")}
    acme["pools"] = {"main": main, "extra": {**main, "drives": "/disk2/data"}}
    project.deploy("--allow-downtime")
    drain = ("drain", "acme", "main", "--yes")
    for command in (drain, ("rebalance", "acme", "--yes")):
        refusal = project.run(*command, code=2).err
        assert "files/reports/2024.csv" in refusal and "a policy depends on tags" in refusal
    assert not project.objects_on("pt1", "/disk2/data/acme")

    s3.delete_object(Bucket="files", Key=keys.pop(0))
    s3.delete_bucket_policy(Bucket="files")
    with lab.all_filled(NODES, "/disk1", leaving=2 * 1024**3):
        project.run("rebalance", "acme", "--yes")
    assert project.objects_on("pt1", "/disk2/data/acme")

    drain, left = ("drain", "acme", "extra", "--yes"), project.objects_on("pt1", DATA)
    project.interrupt(
        *drain, by=SIGKILL, after="draining", once=lambda: project.objects_on("pt1", DATA) - left
    )
    extra = acme["pools"].pop("extra")
    project.save()
    eventually(lambda: "has not been checked" in project.run("plan", code=2).err)
    [record] = (project.folder / ".s3fleet").glob("*.sqlite")
    elsewhere = record.rename(record.with_suffix(".elsewhere"))
    assert "has not been checked" in project.deploy("--allow-downtime", code=2).err
    assert "begun from another folder" in project.run(*drain, code=2).err
    elsewhere.rename(record)
    acme["pools"]["extra"] = extra
    project.save()

    assert "no command was watching" in project.run(*drain, code=1).err
    assert project.run(*drain, "--accept-unproved", "--json").json["tenants"]["acme"]["result"] == "done"
    assert project.run(*drain, "--json").json["tenants"]["acme"]["result"] == "unchanged"
    assert not project.objects_on("pt1", "/disk2/data/acme")
    for key in keys:
        found = s3.get_object(Bucket="files", Key=key)
        assert (found["Body"].read(), found["Expires"], found["TagCount"]) == (key.encode(), LATER, 1)
    del acme["pools"]["extra"]
    project.deploy("--allow-downtime")


def test_clients_overwrite_and_delete_through_every_node_during_a_drain(lab, lab_project):
    project = lab_project
    acme = project.tenants["acme"] = distributed()
    project.deploy()
    credentials = project.credentials("acme")
    nodes = [s3_client(credentials, endpoint) for endpoint in credentials["endpoints"]]
    s3 = nodes[0]
    s3.create_bucket(Bucket="files")
    for key in (*range(300), *(f"z{kind}{n}" for kind in ("new", "gone") for n in range(4))):
        s3.put_object(Bucket="files", Key=str(key), Body=b"old")
    upload = {"Bucket": "files", "Key": "parts"}
    upload["UploadId"] = s3.create_multipart_upload(**upload)["UploadId"]
    main = {key: acme.pop(key) for key in ("hosts", "drives")}
    acme["pools"] = {"main": main, "extra": {**main, "drives": "/disk2/data"}}
    project.deploy("--allow-downtime")
    drain = ("drain", "acme", "main", "--yes")
    assert "multipart uploads in pool main" in project.run(*drain, "--timeout", "5", code=1).err

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(project.run, *drain, "--abandon-uploads")
        eventually(lambda: running.done() or project.objects_on("pt1", "/disk2/data/acme"))
        for n, node in enumerate(nodes):
            node.put_object(Bucket="files", Key=f"znew{n}", Body=b"new")
            node.delete_object(Bucket="files", Key=f"zgone{n}")
        assert "./files/znew0/xl.meta" in project.objects_on("pt1", DATA)  # the old one has yet to move
        running.result()
    left = [each["Key"] for each in s3.list_objects_v2(Bucket="files", Prefix="z")["Contents"]]
    assert [s3.get_object(Bucket="files", Key=key)["Body"].read() for key in left] == [b"new"] * 4

    # A rolling restart ends, and still says what it could not heal.
    s3.create_bucket(Bucket="kept")
    s3.put_bucket_versioning(Bucket="kept", VersioningConfiguration={"Status": "Enabled"})
    for key in ("a", "a/b"):
        s3.put_object(Bucket="kept", Key=key)
    s3.delete_object(Bucket="kept", Key="a/b")
    del acme["pools"]["main"]
    project.deploy("--allow-downtime")
    assert project.holds("pt3", "rm -r /disk2/data/acme/kept/a/b")
    restart = project.run("restart", "acme", "--yes", "--json", code=1)
    assert "kept/a/b" in restart.text and restart.json["tenants"]["acme"]["result"] == "done"
