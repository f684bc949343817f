"""A release from before MinIO changed the calls between its nodes, which pass through their fronts."""

import pytest

from tests import binaries
from tests.driver import default_client
from tests.lab.load import BUCKET
from tests.lab.project import distributed, release

pytestmark = [pytest.mark.lab, pytest.mark.full]


@pytest.fixture(scope="module")
def early():
    return release(binaries.EARLY_MINIO)


def test_a_cluster_takes_uploads_in_parts_rolls_and_upgrades(early, lab_project):
    project = lab_project
    acme = project.tenants["acme"] = distributed(binary=early, buckets={BUCKET: {}})
    project.deploy()
    s3, body = default_client(project.credentials("acme")), b"one part"
    upload = {"Bucket": BUCKET, "Key": "in-parts"}
    upload["UploadId"] = s3.create_multipart_upload(**upload)["UploadId"]
    part = {"PartNumber": 1, "ETag": s3.upload_part(**upload, PartNumber=1, Body=body)["ETag"]}
    s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": [part]})
    project.run("smoke")
    project.run("restart", "acme", "--yes")

    acme["binary"] = release(binaries.NEW_MINIO)
    project.deploy("--allow-downtime")
    assert s3.get_object(Bucket=BUCKET, Key="in-parts")["Body"].read() == body
