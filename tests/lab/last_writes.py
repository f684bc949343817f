"""Changes to make just before a power cut. Each returns the check that it has survived."""

import time
import uuid

import pytest
from botocore.exceptions import ClientError

from tests.lab.load import BUCKET, body_of
from tests.lab.project import eventually


def _read(s3, key):
    return s3.get_object(Bucket=BUCKET, Key=key)["Body"].read()


def _stored(s3, count):
    keys = [uuid.uuid4().hex for _ in range(count)]
    for key in keys:
        s3.put_object(Bucket=BUCKET, Key=key, Body=body_of(key))
    return keys


def puts(s3):
    keys = _stored(s3, 5)

    def check(s3):
        assert [key for key in keys if _read(s3, key) != body_of(key)] == []

    return check


def overwrite(s3):
    (key,) = _stored(s3, 1)
    s3.put_object(Bucket=BUCKET, Key=key, Body=b"second")

    def check(s3):
        assert _read(s3, key) == b"second"

    return check


def multipart_upload(s3):
    where = {"Bucket": BUCKET, "Key": uuid.uuid4().hex}
    where["UploadId"] = s3.create_multipart_upload(**where)["UploadId"]
    part = {"PartNumber": 1, "ETag": s3.upload_part(**where, PartNumber=1, Body=b"x" * 300_000)["ETag"]}
    s3.complete_multipart_upload(**where, MultipartUpload={"Parts": [part]})

    def check(s3):
        assert _read(s3, where["Key"]) == b"x" * 300_000

    return check


def deletes(s3):
    keys = _stored(s3, 4)
    s3.delete_objects(Bucket=BUCKET, Delete={"Objects": [{"Key": key} for key in keys[:2]]})
    for key in keys[2:]:
        s3.delete_object(Bucket=BUCKET, Key=key)

    def check(s3):
        for key in keys:
            with pytest.raises(ClientError, match="NoSuchKey"):
                _read(s3, key)

    return check


def deletes_a_second_ago(s3):
    check = deletes(s3)
    time.sleep(0.9)  # the cut takes the rest of that second
    return check


def await_tenants(project):
    eventually(lambda: project.run("status", "--json", code=None).code == 0, 180)
