"""The front's checker on local tenants: what must go on working, and what must stop."""

import base64
import hashlib
import io
import json
import os
import subprocess
import tarfile
from datetime import UTC, datetime, timedelta

import boto3
import pytest
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError
from urllib3 import encode_multipart_formdata

from tests import binaries
from tests.driver import LocalProject, s3_client
from tests.minio_server import eventually, running_minio
from tests.s3_site import Site, allow

DOMAIN = "s3.acme.test"
ORDINARY = "s3:GetObject s3:PutObject s3:DeleteObject s3:ListBucket s3:GetBucketLocation"
TRAILER = {"X-Amz-Content-SHA256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER", "Content-Encoding": "aws-chunked"}
ODD_KEYS = ["a b+c", "ü/😀/%2F%", "?x=1&y#z", "{http.request.uri}", "~!*'();:@$,[]", "dir/", "k" * 250]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("checker"), "21000-21049", "acme", "depot") as project:
        access = {"domain": DOMAIN, "buckets": {"data": {}}, "users": {"app": {"read_write": ["data"]}}}
        project.tenants["acme"] = access
        project.tenants["depot"] = {"engine": "garage", "binary": {"path": str(binaries.garage())}, **access}
        project.deploy()
        yield project


def keys_of(project, tenant, user):
    credentials = project.credentials(tenant, "--user", user)
    return credentials["access_key"], credentials["secret_key"]


def furnished(site):
    site.s3.create_bucket(Bucket="private")
    site.s3.put_object(Bucket="private", Key="secret", Body=b"secret")
    site.s3.create_bucket(Bucket="vault", ObjectLockEnabledForBucket=True)
    site.writer = site.add_user("writer", allow(ORDINARY, "data", "data/*", "vault", "vault/*"))
    return site


@pytest.fixture(scope="module")
def guarded(project, tmp_path_factory):
    return furnished(Site(project.credentials("acme"), tmp_path_factory.mktemp("guarded")))


@pytest.fixture(scope="module")
def bare(guarded, tmp_path_factory):
    """The same MinIO without a front, to show that each hole is there to be closed."""
    with running_minio(tmp_path_factory.mktemp("bare"), trusting=guarded.credentials["ca_bundle"]) as server:
        (server.folder / "ca.pem").write_text(server.secrets.authority.certificate)
        credentials = {
            "endpoint": f"https://127.0.0.1:{server.endpoint.port}",
            "access_key": server.secrets.root.access_key,
            "secret_key": server.secrets.root.secret_key,
            "region": server.access.region,
            "ca_bundle": str(server.folder / "ca.pem"),
        }
        site = Site(credentials, server.folder)
        site.s3.create_bucket(Bucket="data")
        yield furnished(site)


@pytest.fixture(scope="module")
def everyone(project, guarded):
    return {
        "root": guarded.root,
        "s3fleet-user": keys_of(project, "acme", "app"),
        "mc-user": guarded.writer,
        "service-account": guarded.add_service_account("writer", "robot"),
    }


def put(client, key="probe"):
    """With boto3's defaults. Returns "OK" or the error's code."""
    try:
        client.put_object(Bucket="data", Key=key, Body=b"data")
    except ClientError as error:
        return error.response["Error"]["Code"]
    return "OK"


# Ordinary clients


@pytest.mark.parametrize("who", ["root", "s3fleet-user", "mc-user", "service-account"])
def test_boto3_writes_with_the_right_secret_only(guarded, everyone, who):
    right, wrong = guarded.client(everyone[who]), guarded.client((everyone[who][0], "not-the-secret"))
    assert put(wrong, who) == "SignatureDoesNotMatch"
    assert guarded.read("data", who) is None
    assert put(right, who) == "OK"
    assert guarded.read("data", who) == b"data"

    upload = {"Bucket": "data", "Key": who}
    upload["UploadId"] = right.create_multipart_upload(**upload)["UploadId"]
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        wrong.upload_part(**upload, PartNumber=1, Body=b"wrong")
    right.upload_part(**upload, PartNumber=2, Body=b"right")
    assert [part["PartNumber"] for part in guarded.s3.list_parts(**upload)["Parts"]] == [2]


def test_odd_keys_metadata_encryption_and_large_objects_work(guarded):
    client = guarded.client(guarded.writer)
    for key in ODD_KEYS:
        client.put_object(Bucket="data", Key=f"odd/{key}", Body=b"", Metadata={"note": "two  spaces"})
    listed = [each["Key"] for each in client.list_objects_v2(Bucket="data", Prefix="odd/")["Contents"]]
    assert sorted(listed) == sorted(f"odd/{key}" for key in ODD_KEYS)
    deleted = client.delete_objects(Bucket="data", Delete={"Objects": [{"Key": key} for key in listed]})
    assert len(deleted["Deleted"]) == len(listed)
    assert "Contents" not in client.list_objects_v2(Bucket="data", Prefix="odd/")

    client.put_object(Bucket="data", Key="named", Body=b"x", ContentDisposition="inline; filename=ü\xa0.txt")
    assert guarded.read("data", "named") == b"x"

    body, sealed = os.urandom(6 << 20), {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": "k" * 32}
    in_parts = TransferConfig(multipart_threshold=5 << 20, multipart_chunksize=5 << 20)
    client.upload_fileobj(io.BytesIO(body), "data", "large", sealed, Config=in_parts)
    assert guarded.read("data", "large", **sealed) == body


def test_presigned_and_virtual_host_uploads_work(guarded):
    assert guarded.send("PUT", guarded.presign("PUT", "/data/presigned"), body=b"x").status == 200
    in_host = {"Host": f"data.{DOMAIN}"}
    assert upload_with_trailer(guarded, "/minio/storage/x", guarded.writer, b"y", in_host).status == 200
    assert guarded.read("data", "presigned") + guarded.read("data", "minio/storage/x") == b"xy"


def test_versions_can_be_tagged_locked_and_copied(guarded):
    version = {"Bucket": "vault", "Key": "v"}
    version["VersionId"] = guarded.s3.put_object(**version, Body=b"x")["VersionId"]
    keeper = guarded.client(guarded.add_user("keeper", allow("s3:Get* s3:Put*", "vault/*")))
    keeper.put_object_tagging(**version, Tagging={"TagSet": [{"Key": "a", "Value": "b"}]})
    keeper.put_object_legal_hold(**version, LegalHold={"Status": "ON"})
    keeper.copy_object(Bucket="vault", Key="copy", CopySource=version)
    assert keeper.get_object_legal_hold(**version)["LegalHold"] == {"Status": "ON"}
    assert keeper.get_object_tagging(Bucket="vault", Key="copy")["TagSet"] == [{"Key": "a", "Value": "b"}]


def with_mc(site, keys, file):
    site.mc("cp", "--preserve", file, "it/data/tool/a", keys=keys)
    site.mc("mirror", "--preserve", "--overwrite", "it/data/tool", "it/data/mirror", keys=keys)
    site.mc("mv", "it/data/mirror/a", "it/data/moved", keys=keys)
    site.mc("rm", "--recursive", "--force", "it/data/tool", keys=keys)


def run_tool(site, keys, *command):
    env = {
        "HOME": str(site.folder),
        "AWS_ACCESS_KEY_ID": keys[0],
        "AWS_SECRET_ACCESS_KEY": keys[1],
        "AWS_DEFAULT_REGION": site.credentials["region"],
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    subprocess.run(command, env=env, check=True)


def with_rclone(site, keys, file):
    rclone = [binaries.rclone(), "--ca-cert", site.credentials["ca_bundle"], "--s3-endpoint", site.endpoint]
    rclone += ["--s3-provider", "Minio", "--s3-env-auth", "--s3-no-check-bucket", "--ignore-times"]
    run_tool(site, keys, *rclone, "copyto", file, ":s3:data/tool/a")
    run_tool(site, keys, *rclone, "moveto", ":s3:data/tool/a", ":s3:data/moved")


def with_aws_cli(site, keys, file):
    aws = [binaries.aws_cli(), "--ca-bundle", site.credentials["ca_bundle"], "--endpoint-url", site.endpoint]
    run_tool(site, keys, *aws, "s3", "cp", file, "s3://data/tool/a")
    run_tool(site, keys, *aws, "s3", "mv", "s3://data/tool/a", "s3://data/moved")
    with pytest.raises(subprocess.CalledProcessError):
        run_tool(site, (keys[0], "not-the-secret"), *aws, "s3", "cp", file, "s3://data/tool/a")


@pytest.mark.parametrize("tool", [with_mc, with_rclone, pytest.param(with_aws_cli, marks=pytest.mark.full)])
def test_tools_work_for_everyone(guarded, everyone, tool, tmp_path):
    for who, keys in everyone.items():
        (tmp_path / "file").write_text(f"{tool.__name__} {who}")
        tool(guarded, keys, tmp_path / "file")
        assert guarded.read("data", "moved") == (tmp_path / "file").read_bytes()
        assert guarded.read("data", "tool/a") is None


def test_replication_into_a_tenant_works(guarded, bare):
    for site in (guarded, bare):
        site.s3.create_bucket(Bucket="copies")
        site.s3.put_bucket_versioning(Bucket="copies", VersioningConfiguration={"Status": "Enabled"})
    rights = f"{ORDINARY} s3:Replicate* s3:Get* s3:AbortMultipartUpload"
    keys = guarded.add_user("replicator", allow(rights, "copies", "copies/*"))
    target = guarded.endpoint.replace("://", f"://{':'.join(keys)}@")
    bare.mc("replicate", "add", "it/copies", "--remote-bucket", f"{target}/copies", "--sync")

    small = bare.s3.put_object(Bucket="copies", Key="small", Body=b"x")["VersionId"]
    body = os.urandom(6 << 20)
    in_parts = TransferConfig(multipart_threshold=5 << 20, multipart_chunksize=5 << 20)
    # This MinIO fails to replicate an object whose parts have checksums.
    plain = s3_client(bare.credentials, request_checksum_calculation="when_required")
    plain.upload_fileobj(io.BytesIO(body), "copies", "large", Config=in_parts)
    eventually(lambda: guarded.read("copies", "small", VersionId=small) == b"x")
    eventually(lambda: guarded.read("copies", "large") == body)
    tags = [{"Key": "a", "Value": "b"}]
    bare.s3.put_object_tagging(Bucket="copies", Key="small", Tagging={"TagSet": tags})
    eventually(lambda: guarded.s3.get_object_tagging(Bucket="copies", Key="small")["TagSet"] == tags)
    bare.s3.delete_object(Bucket="copies", Key="small")
    eventually(lambda: guarded.read("copies", "small") is None)


# Keys that change


def test_a_secret_changed_with_mc_takes_over(guarded):
    old = guarded.add_user("changing", allow(ORDINARY, "data/*"))
    new = old[0], "another-secret"
    assert put(guarded.client(old)) == "OK"
    guarded.mc("admin", "user", "add", "it", *new)
    assert put(guarded.client(new)) == "OK"
    assert put(guarded.client(old)) == "SignatureDoesNotMatch"

    guarded.mc("admin", "user", "add", "it", *old)
    stale = guarded.client(new)
    eventually(lambda: put(stale) == "SignatureDoesNotMatch")
    guarded.mc("admin", "user", "disable", "it", old[0])
    assert put(guarded.client(old)) == "InvalidAccessKeyId"


def test_a_disabled_service_account_does_not_stop_new_keys(guarded):
    disabled = guarded.add_service_account("writer", "disabled")
    guarded.mc("admin", "user", "svcacct", "disable", "it", disabled[0])
    assert put(guarded.client(guarded.add_service_account("writer", "newer"))) == "OK"
    assert put(guarded.client(disabled)) == "InvalidAccessKeyId"


def assume_role(site, **options):
    session = boto3.Session(*site.writer, region_name=site.credentials["region"])
    sts = session.client("sts", endpoint_url=site.endpoint, verify=site.credentials["ca_bundle"])
    issued = sts.assume_role(RoleArn="arn:minio:iam:::role/any", RoleSessionName="test", **options)
    return tuple(issued["Credentials"][name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken"))


def test_temporary_credentials_are_told_what_to_set(guarded, monkeypatch):
    keys = assume_role(guarded)

    def client():
        return boto3.Session(*keys).client(
            "s3", endpoint_url=guarded.endpoint, verify=guarded.credentials["ca_bundle"]
        )

    with pytest.raises(ClientError, match="request_checksum_calculation=when_required"):
        client().put_object(Bucket="data", Key="sts", Body=b"x")
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
    assert put(client()) == "OK"


# Advisories. Each function says whether its request got through.


def chunked(body):
    return b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


def upload_with_trailer(site, target, keys, body, headers=None):
    digest = base64.b64encode(hashlib.sha256(body).digest())
    trailer = {"X-Amz-Trailer": "x-amz-checksum-sha256", "X-Amz-Decoded-Content-Length": str(len(body))}
    encoded = chunked(body)[:-2] + b"x-amz-checksum-sha256:%s\r\n\r\n" % digest
    headers = TRAILER | trailer | (headers or {})
    return (
        site.signed("PUT", target, keys, headers, encoded)
        if keys
        else site.send("PUT", target, headers, encoded)
    )


def archive(name, body, **pax):
    entry, buffer = tarfile.TarInfo(name), io.BytesIO()
    entry.size, entry.pax_headers = len(body), pax
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.addfile(entry, io.BytesIO(body))
    return buffer.getvalue()


def md5(body):
    return {"Content-MD5": base64.b64encode(hashlib.md5(body).digest()).decode()}


def locked(site, key):
    lock = {
        "ObjectLockMode": "GOVERNANCE",
        "ObjectLockRetainUntilDate": datetime.now(UTC) + timedelta(days=1),
    }
    return site.s3.put_object(Bucket="vault", Key=key, Body=b"kept", **lock)["VersionId"]


def open_to(site, bucket, condition):
    site.s3.create_bucket(Bucket=bucket)
    statement = allow("s3:GetObject", f"{bucket}/*", Principal="*", Condition=condition)
    site.s3.put_bucket_policy(Bucket=bucket, Policy=site.policy_file(bucket, statement).read_text())
    site.s3.put_object(Bucket=bucket, Key="file", Body=b"x")


def cve_2025_31489_wrong_secret(site):
    put(site.client((site.writer[0], "not-the-secret")), "31489")
    return site.read("data", "31489")


def cve_2026_41145_key_in_the_query(site):
    target = site.presign("PUT", "/data/41145", (site.writer[0], "not-the-secret"))
    upload_with_trailer(site, target, None, b"x")
    return site.read("data", "41145")


def cve_2026_40344_archive_with_a_wrong_secret(site):
    headers = TRAILER | {"X-Amz-Meta-Snowball-Auto-Extract": "true"}
    site.signed("PUT", "/data/a.tar", (site.writer[0], "not-the-secret"), headers, archive("40344", b"x"))
    return site.read("data", "40344")


def sn_2026_023_old_request(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("botocore.auth.get_current_datetime", lambda: datetime.now(UTC) - timedelta(hours=1))
        upload_with_trailer(site, "/data/023", site.writer, b"x")
    return site.read("data", "023")


def sn_2026_011_presigned_upload_as_a_copy(site):
    site.send("PUT", site.presign("PUT", "/data/011"), {"X-Amz-Copy-Source": "/private/secret"})
    return site.read("data", "011")


def sn_2026_012_presigned_body_exchanged(site):
    site.s3.put_object(Bucket="data", Key="012", Body=b"x")
    digest = {"X-Amz-Content-SHA256": hashlib.sha256(b"what was signed").hexdigest()}
    other = b"<Tagging><TagSet><Tag><Key>a</Key><Value>b</Value></Tag></TagSet></Tagging>"
    site.send("PUT", site.presign("PUT", "/data/012?tagging", headers=digest), digest, other)
    return site.s3.get_object_tagging(Bucket="data", Key="012")["TagSet"]


def sn_2026_016_locked_version_overwritten(site):
    version = locked(site, "016")
    site.signed("PUT", f"/vault/016?versionId={version}", site.writer, md5(b"lost"), b"lost")
    return site.read("vault", "016", VersionId=version) != b"kept"


def sn_2026_016_locked_version_overwritten_from_an_archive(site):
    version = locked(site, "016-tar")
    body = archive("016-tar", b"lost", **{"minio.versionId": version})
    site.signed("PUT", "/vault/a.tar", site.writer, {"X-Amz-Meta-Snowball-Auto-Extract": "true"}, body)
    return site.read("vault", "016-tar", VersionId=version) != b"kept"


def sn_2026_020_delete_in_another_bucket(site):
    site.s3.put_object(Bucket="private", Key="020", Body=b"x")
    body = b"<Delete><Object><Key>.<!-- -->&#46;/private/020</Key></Object></Delete>"
    site.signed("POST", "/vault?delete", site.writer, md5(body), body)
    return site.read("private", "020") is None


def cve_2026_34204_object_made_unreadable(site):
    sealed = {"X-Minio-Replication-Server-Side-Encryption-Sealed-Key": "AAAA"}
    site.s3.put_object(Bucket="data", Key="34204", Body=b"x")
    site.signed("PUT", "/data/34204", site.writer, sealed, b"x")
    return site.signed("GET", "/data/34204").status != 200


def sn_2026_008_time_forged(site):
    site.s3.put_object(Bucket="data", Key="008", Body=b"x")
    site.signed("PUT", "/data/008", site.writer, {"X-Minio-Source-Mtime": "2001-01-01T00:00:00Z"}, b"x")
    return site.s3.head_object(Bucket="data", Key="008")["LastModified"].year == 2001


def sn_2026_007_attributes_read_without_the_encryption_key(site):
    site.s3.put_object(
        Bucket="data", Key="007", Body=b"x", SSECustomerAlgorithm="AES256", SSECustomerKey="k" * 32
    )
    keys = site.add_user("reader", allow("s3:GetObject s3:GetObjectAttributes", "data/*"))
    marker = {"X-Minio-Source-Replication-Request": "true", "X-Amz-Object-Attributes": "ObjectSize"}
    return site.signed("GET", "/data/007?attributes", keys, marker).status == 200


def sn_2026_003_listing_beyond_a_prefix(site):
    within = {"StringLike": {"s3:prefix": "mine/*"}}
    keys = site.add_user("lister", allow("s3:ListBucket", "private", Condition=within))
    assert site.signed("GET", "/private?prefix=mine%2F", keys).status == 200
    replies = [
        site.signed("GET", "/private?Prefix=mine%2F", keys),
        site.signed("GET", "/private?prefix=&prefix=mine%2F", keys),
        site.signed("GET", "/private", keys, {"Prefix": "mine/"}),
    ]
    return any(b"<Key>secret<" in reply.body for reply in replies)


def sn_2026_003_stored_tag_forged(site):
    open_to(site, "tagged", {"StringEquals": {"s3:ExistingObjectTag/public": "yes"}})
    replies = [
        site.send("GET", "/tagged/file", {"X-Amz-Tagging": "public=yes"}),
        site.send("GET", "/tagged/file?ExistingObjectTag%2Fpublic=yes"),
    ]
    return any(reply.status == 200 for reply in replies)


def cve_2025_62506_service_account_escapes_its_policy(site):
    policy = site.policy_file("narrow", allow("s3:GetObject", "data/*"))
    expiry = f"{datetime.now(UTC) + timedelta(days=9):%Y-%m-%d}"
    narrow = site.add_service_account("writer", "narrow", "--policy", policy, "--expiry", expiry)
    return site.add_service_account("writer", "escaped", keys=(*narrow, "any-token"), check=False)


def cve_2025_62506_session_escapes_its_policy(site):
    narrow = assume_role(site, Policy=site.policy_file("narrow", allow("s3:GetObject", "data/*")).read_text())
    return site.add_service_account("writer", "escaped-session", keys=narrow, check=False)


@pytest.mark.parametrize(
    "gets_through", [each for name, each in globals().items() if name.startswith(("cve_", "sn_"))]
)
def test_the_front_closes(guarded, bare, gets_through):
    assert not gets_through(guarded)
    assert gets_through(bare)


def test_no_upload_escapes_a_default_retention(guarded, bare):
    def by_form(site, bucket):
        form = site.s3.generate_presigned_post(bucket, "form")["fields"]
        body, kind = encode_multipart_formdata({**form, "file": ("form", b"x")})
        return site.send("POST", f"/{bucket}", {"Content-Type": kind}, body).status

    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    for site in (guarded, bare):
        site.s3.create_bucket(Bucket="retained", ObjectLockEnabledForBucket=True)
        site.s3.put_object_lock_configuration(
            Bucket="retained", ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
        )
    assert by_form(bare, "retained") == 204
    assert "ObjectLockMode" not in bare.s3.head_object(Bucket="retained", Key="form")
    assert [by_form(guarded, bucket) for bucket in ("retained", "vault", "data")] == [403, 204, 204]

    keys = guarded.add_user("retainer", allow(ORDINARY, "retained/*"))
    guarded.s3.put_object(Bucket="retained", Key="a", Body=b"x")
    for marks, status in (({}, 200), ({"X-Amz-Replication-Status": "REPLICA"}, 403)):
        copy = guarded.signed("PUT", "/retained/b", keys, {**marks, "X-Amz-Copy-Source": "/retained/a"})
        assert copy.status == guarded.signed("POST", "/retained/c?uploads", keys, marks).status == status


def test_unrestricted_keys_may_make_service_accounts_and_unpack_archives(guarded, everyone):
    assert guarded.add_service_account("writer", "child", keys=everyone["service-account"])
    assert guarded.add_service_account("writer", "session-child", keys=assume_role(guarded))
    unpack = {"X-Amz-Meta-Snowball-Auto-Extract": "true"}
    guarded.signed("PUT", "/data/a.tar", guarded.writer, unpack, archive("unpacked", b"x"))
    assert guarded.read("data", "unpacked") == b"x"


def test_a_policy_sees_the_clients_address_and_no_other(guarded, bare):
    office = "127.0.0.21"
    forgeries = [
        *(("", {name: office}) for name in ("X-Forwarded-For", "X-Real-IP", "Sourceip")),
        ("", {"Forwarded": f"for={office}"}),
        *((f"?{name}={office}", {}) for name in ("SourceIp", "Sourceip", "%53ourceIp")),
    ]
    for site, forged in ((bare, 200), (guarded, 403)):
        open_to(site, "office", {"IpAddress": {"aws:SourceIp": f"{office}/32"}})
        assert site.send("GET", "/office/file", source=office).status == 200
        assert site.send("GET", "/office/file").status == 403
        for query, headers in forgeries:
            assert site.send("GET", f"/office/file{query}", headers).status == forged, (query, headers)

    # Requests between nodes skip the checker, so a client must gain nothing by looking like one.
    guarded.s3.put_object(Bucket="office", Key="minio/storage/file", Body=b"x")
    as_node = {"Authorization": "Bearer x", "Host": f"office.{DOMAIN}"}
    assert guarded.send("GET", "/minio/storage/file", as_node, source=office).status == 200
    assert guarded.send("GET", f"/minio/storage/file?SourceIp={office}", as_node).status >= 400
    assert guarded.send("GET", f"/minio/storage/../../office/file?SourceIp={office}", as_node).status >= 400


def test_calls_that_need_other_setups_are_refused_all_the_same(guarded):
    """The bare server has neither peers nor an identity provider, so these show only the front's answer."""
    as_node = {"Authorization": "Bearer x"}
    inside, outside = b"\x81\xa2bk\xb4.minio.sys/multipart", b"\x81\xa2bk\xa9../../etc"  # MessagePack

    def refuses(call, body, headers=as_node):
        return (
            b"inside a drive" in guarded.send("POST", f"/minio/storage/data/v63/{call}", headers, body).body
        )

    for call in ("rmpl", "readmultiple", "%72mpl"):
        assert not refuses(call, inside)
        assert refuses(call, outside)
        assert refuses(call, iter([outside]))  # chunked
        assert refuses(call, iter([outside]), {"Authorization": "bearer x"})  # which MinIO accepts too
    assert not refuses("rall", outside)

    def sign_in(algorithm, path="/", **headers):
        token = base64.urlsafe_b64encode(json.dumps({"alg": algorithm}).encode()).decode().rstrip("=")
        form = f"Action=AssumeRoleWithWebIdentity&Version=2011-06-15&WebIdentityToken={token}.e30.x"
        in_body = guarded.send(
            "POST", path, {"Content-Type": "application/x-www-form-urlencoded", **headers}, form
        )
        return {
            b"private key" in each.body for each in (in_body, guarded.send("POST", f"{path}?{form}", headers))
        }

    assert sign_in("HS256") == sign_in("HS256", "/minio/storage/x", **as_node) == {True}
    assert sign_in("RS256") == {False}


def test_a_body_is_never_passed_on_unseen(guarded):
    hidden = b"<Delete><Object><Key>../private/secret</Key></Object></Delete>"
    for target in ("/vault?%64%65lete", "/vault/any/key?delete=", "/vault?a=1&delete"):
        assert guarded.signed("POST", target, guarded.writer, md5(hidden), hidden).code == "InvalidArgument"
    long = b" " * (2 << 20) + hidden
    assert guarded.signed("POST", "/vault?delete", guarded.writer, md5(long), long).status == 400
    assert guarded.signed("GET", "/private?list-type=2", body=b"stray").status == 200
    assert guarded.read("private", "secret") == b"secret"


def test_a_client_cannot_describe_its_own_request(guarded):
    lie = {"S3fleet-Method": "GET", "S3fleet-Target": "/", "Connection": "S3fleet-Target"}
    assert guarded.send("PUT", "/data/x?SourceIp=127.0.0.1", lie).code == "AccessDenied"


def test_without_the_checker_nothing_is_written(project, guarded):
    (listening,) = project.root.glob("run/s3fleet/*.acme/checker.sock")
    hidden = listening.rename(listening.with_suffix(".hidden"))
    try:
        # Each refusal ends one of the connections that the front still has.
        eventually(lambda: guarded.send("PUT", "/data/x?SourceIp=127.0.0.1").status >= 500)
        assert upload_with_trailer(guarded, "/data/unchecked", guarded.root, b"x").status >= 500
        assert guarded.read("private", "secret") == b"secret"  # a plain read asks nobody
        for call in ("storage/d/v63/rall?vol=a", "peer-s3/v1/list-buckets", "bootstrap/v1/verify"):
            assert guarded.send("POST", f"/minio/{call}", {"Authorization": "Bearer x"}).status < 500, call
    finally:
        hidden.rename(listening)
    assert guarded.read("data", "unchecked") is None


def test_rotating_a_user_stops_its_keys_at_once(project, guarded, everyone):
    old = guarded.client(everyone["s3fleet-user"])
    assert put(old) == "OK"
    project.run("rotate", "acme", "--user", "app", "--yes")
    assert put(old) == "InvalidAccessKeyId"
    everyone["s3fleet-user"] = keys_of(project, "acme", "app")
    assert put(guarded.client(everyone["s3fleet-user"])) == "OK"


def test_only_an_owner_changes_a_garage_buckets_settings(project, tmp_path):
    depot, app = Site(project.credentials("depot"), tmp_path), keys_of(project, "depot", "app")
    rules = [{"ID": "soon", "Status": "Enabled", "Filter": {"Prefix": ""}, "Expiration": {"Days": 1}}]
    lifecycle = {"Bucket": "data", "LifecycleConfiguration": {"Rules": rules}}
    with pytest.raises(ClientError, match="AccessDenied"):
        depot.client(app).put_bucket_lifecycle_configuration(**lifecycle)
    depot.s3.put_bucket_lifecycle_configuration(**lifecycle)

    for target in (
        "/data?lifecycle",
        "/data/?%6Cifecycle=",
        "//data?lifecycle",
        "/data?tagging",
        "/data?cors",
    ):
        assert depot.signed("DELETE", target, app).status == 403, target
    assert depot.signed("DELETE", "/?lifecycle", app, {"Host": f"data.{DOMAIN}"}).status == 403
    assert [depot.signed("PUT", f"/data?{each}", app).status for each in ("cors", "website")] == [403, 403]
    assert depot.signed("DELETE", "/data", app).status == 403
    assert depot.send("DELETE", depot.presign("DELETE", "/data?lifecycle", app)).status == 403
    assert depot.signed("DELETE", "/data?lifecycle", (depot.root[0], app[1])).status == 403
    assert depot.client(app).get_bucket_lifecycle_configuration(Bucket="data")["Rules"][0]["ID"] == "soon"
    assert put(depot.client(app)) == "OK"
    assert depot.signed("DELETE", "/data?lifecycle").status == 204
