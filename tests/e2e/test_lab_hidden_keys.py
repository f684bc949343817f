"""A drain destroys no hidden key, and publishes no object that a tag guards."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime
from signal import SIGKILL

import pytest

from tests.driver import s3_client
from tests.lab.project import NODES, distributed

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
    with ExitStack() as stack:
        for host in NODES:
            stack.enter_context(lab.filled(host, "/disk1", leaving=2 * 1024**3))
        project.run("rebalance", "acme", "--yes")
    assert project.objects_on("pt1", "/disk2/data/acme")

    drain, left = ("drain", "acme", "extra", "--yes"), project.objects_on("pt1", DATA)
    project.interrupt(
        *drain, by=SIGKILL, after="draining", once=lambda: project.objects_on("pt1", DATA) - left
    )
    assert project.run(*drain, "--json").json["tenants"]["acme"]["result"] == "done"
    assert project.run(*drain, "--json").json["tenants"]["acme"]["result"] == "unchanged"
    assert not project.objects_on("pt1", "/disk2/data/acme")
    for key in keys:
        found = s3.get_object(Bucket="files", Key=key)
        assert (found["Body"].read(), found["Expires"], found["TagCount"]) == (key.encode(), LATER, 1)
