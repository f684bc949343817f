"""Fills a tenant with all that a backup must hold, and reads it back with boto3 and the minio SDK alone."""

import hashlib
import json
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import urllib3
from minio import MinioAdmin
from minio.credentials import StaticProvider

from tests import binaries
from tests.driver import s3_client

MARKER = b"the-customers-own-words"
READ_PHOTOS = {
    "Version": "2012-10-17",
    "Statement": [{"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["arn:aws:s3:::photos/*"]}],
}
_HEADERS = ("ContentType", "CacheControl", "ContentEncoding", "Metadata", "ETag")
_LOCKS = ("ObjectLockMode", "ObjectLockRetainUntilDate", "ObjectLockLegalHoldStatus")


def tools():
    return {"caddy": {"path": str(binaries.caddy())}, "rclone": {"path": str(binaries.rclone())}}


def client(keys):
    plain = {"request_checksum_calculation": "when_required", "response_checksum_validation": "when_required"}
    return s3_client(keys, connect_timeout=60, read_timeout=60, **plain)  # MinIO pauses when a node dies


def admin_of(keys):
    return MinioAdmin(
        endpoint=urlsplit(keys["endpoint"]).netloc,
        credentials=StaticProvider(keys["access_key"], keys["secret_key"]),
        http_client=urllib3.PoolManager(ca_certs=keys["ca_bundle"]),
    )


def bucket_store(project, name, keys, bucket):
    """Declares a store in another tenant."""
    for part in ("access_key", "secret_key"):
        (project.folder / f"{name}.{part}").write_text(keys[part])
    project.spec.setdefault("backup_stores", {})[name] = {
        "url": keys["endpoint"],
        "bucket": bucket,
        "ca": keys["ca_bundle"],
        "access_key_file": f"{name}.access_key",
        "secret_key_file": f"{name}.secret_key",
    }


def put_in_parts(s3, bucket, key, sizes, **more):
    upload = {"Bucket": bucket, "Key": key}
    upload["UploadId"] = s3.create_multipart_upload(**upload, **more)["UploadId"]
    parts = []
    for number, size in enumerate(sizes, 1):
        reply = s3.upload_part(**upload, PartNumber=number, Body=random.Random(size).randbytes(size))
        parts.append({"PartNumber": number, "ETag": reply["ETag"]})
    s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})


def fill_plainly(s3, bucket):
    s3.put_object(
        Bucket=bucket, Key="secret-name.txt", Body=MARKER, ContentType="text/plain", Metadata={"a": "b"}
    )
    s3.put_object(Bucket=bucket, Key="empty", Body=b"", CacheControl="no-store")
    s3.put_object(Bucket=bucket, Key="folder/", Body=b"")
    s3.put_object(Bucket=bucket, Key="ü +%&?#<\n.txt", Body=b"odd", ContentEncoding="gzip")
    put_in_parts(s3, bucket, "parts", [5 << 20, (5 << 20) + 1, 7], Metadata={"parts": "3"})


def fill_with_history(s3, bucket):
    """The bucket must be new. Its first objects are from before versioning."""
    fill_plainly(s3, bucket)
    s3.put_object(Bucket=bucket, Key="doc", Body=b"null version")
    s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    for number in range(3):
        s3.put_object(Bucket=bucket, Key="doc", Body=b"v%d" % number, Tagging=f"n={number}&to=a%20b")
    s3.put_object(Bucket=bucket, Key="gone", Body=b"deleted later", Metadata={"a*b": "no XML name"})
    s3.delete_object(Bucket=bucket, Key="gone")
    s3.delete_object(Bucket=bucket, Key="empty")
    s3.put_object(Bucket=bucket, Key="empty", Body=b"back")
    put_in_parts(s3, bucket, "parts", [5 << 20, 9], Tagging="big=yes")
    s3.put_bucket_tagging(Bucket=bucket, Tagging={"TagSet": [{"Key": "team", "Value": "a"}]})


def fill_locked(s3, bucket):
    s3.create_bucket(Bucket=bucket, ObjectLockEnabledForBucket=True)
    until = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    s3.put_object(Bucket=bucket, Key="free", Body=b"free")
    s3.put_object(
        Bucket=bucket, Key="held", Body=b"held", ObjectLockLegalHoldStatus="ON", ChecksumAlgorithm="CRC32"
    )
    s3.put_object(
        Bucket=bucket,
        Key="kept",
        Body=b"kept",
        ObjectLockMode="GOVERNANCE",
        ObjectLockRetainUntilDate=until,
        ChecksumAlgorithm="CRC32",
    )
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 2}}
    s3.put_object_lock_configuration(
        Bucket=bucket, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )


def add_identities(keys, folder):
    """Returns each one's secret, and whether it is to work."""
    admin, policy = admin_of(keys), folder / "read-photos.json"
    policy.write_text(json.dumps(READ_PHOTOS))
    admin.policy_add("read-photos", str(policy))
    for user in ("alice", "bob", "carol", "dave"):
        admin.user_add(user, f"{user}-secret")
    admin.policy_set("read-photos", user="alice")
    admin.policy_set("read-photos", user="bob")
    admin.user_disable("bob")
    admin.group_add("readers", ["carol"])
    admin.policy_set("read-photos", group="readers")
    admin.group_add("former", ["dave"])
    admin.policy_set("read-photos", group="former")
    admin.group_disable("former")
    for account in ("robot", "retired"):
        admin.add_service_account(access_key=account, secret_key=f"{account}-secret", policy_file=str(policy))
    admin.update_service_account(access_key="retired", status="off", policy_file=str(policy))
    return {"alice": True, "bob": False, "carol": True, "dave": False, "robot": True, "retired": False}


def who_may_read(keys, names, bucket="photos", key="doc"):
    def works(name):
        s3 = client({**keys, "access_key": name, "secret_key": f"{name}-secret"})
        try:
            return bool(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
        except s3.exceptions.ClientError as error:
            assert error.response["ResponseMetadata"]["HTTPStatusCode"] == 403, error
            return False

    return {name: works(name) for name in names}


def content(s3, bucket, key, **version):
    found = s3.get_object(Bucket=bucket, Key=key, **version)
    tags = s3.get_object_tagging(Bucket=bucket, Key=key, **version)["TagSet"] if found.get("TagCount") else []
    return {
        "sha256": hashlib.sha256(found["Body"].read()).hexdigest(),
        "tags": sorted((tag["Key"], tag["Value"]) for tag in tags),
        **{name: found.get(name) for name in (*_HEADERS, *_LOCKS)},
    }


def current(s3, bucket):
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket)
    return {o["Key"]: content(s3, bucket, o["Key"]) for page in pages for o in page.get("Contents", ())}


def history(s3, bucket):
    found = {}
    for page in s3.get_paginator("list_object_versions").paginate(Bucket=bucket):
        for kind in ("Versions", "DeleteMarkers"):
            for each in page.get(kind, ()):
                key, version = each["Key"], each["VersionId"]
                body = content(s3, bucket, key, VersionId=version) if kind == "Versions" else None
                found[key, version] = each["LastModified"], each["IsLatest"], body
    return found


def erase(s3, bucket):
    """Every version, for good."""
    for key, version in history(s3, bucket):
        s3.delete_object(Bucket=bucket, Key=key, VersionId=version)
