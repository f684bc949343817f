"""The S3 operations that clients rely on, tried on one endpoint. Only the probe bucket is written."""

import secrets
from typing import TYPE_CHECKING

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Encryption
from orchestrator.model.results import Check
from orchestrator.planning.domains import covers
from orchestrator.probes.smoke.run import Series, is_allowed
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.probe import (
    ENCRYPTED,
    PLAIN,
    WRONG_SECRET_TAKEN,
    compare,
    put_probe,
    read_probe,
    read_witness,
    takes_wrong_secret,
)
from orchestrator.tls.certificates import dns_names

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import CompletedPartTypeDef


_SMALLEST_PART = 5 * 1024 * 1024


def check_endpoint(
    client: Client,
    stranger: Keys | None,
    can: Capabilities | None = None,
    domain: str | None = None,
    unguarded: bool = False,
) -> list[Check]:
    """`stranger` is another tenant's keys; None means random ones. Without `can`, only the common checks."""
    run, objects = Series(client), _Objects(client)
    outsider = client.with_keys(stranger or Keys(secrets.token_hex(10).upper(), secrets.token_hex(20)))

    run.check("certificate", client.served_certificate)  # the handshake checks chain, name and dates
    no_object = "put failed" if run.check("put", objects.put) else None
    run.check("get", objects.get, no_object)
    run.check("range", objects.get_range, no_object)
    run.check("list", objects.listing, no_object)
    run.check("copy", objects.copy, no_object)
    if can:
        run.check("tags", objects.tags, no_object if can.tags else "its engine has no tags")
    if domain:
        run.check("virtual host", lambda: objects.virtual_host(domain), no_object)
    run.check("multipart", objects.multipart, no_object)
    run.check("presigned URL", objects.presigned, no_object)
    run.check("anonymous refused", lambda: objects.refused(client, signed=False), no_object)
    run.check("other keys refused", lambda: objects.refused(outsider, signed=True), no_object)
    accepted = "its spec has `accept_known_holes`" if unguarded else None
    run.check("wrong secret refused", objects.wrong_secret, no_object or accepted)
    run.check("delete", objects.delete, no_object)
    if objects.written:
        run.cut_off = None  # worth one more try, even after a lost connection
    run.check("clean up", objects.clean_up, None if objects.written else "nothing was written")
    return run.checks


def check_old_encrypted(client: Client, encryption: Encryption) -> list[Check]:
    """With a wrong key, a server can still read what it has just written."""

    def read() -> None:
        if not read_witness(client, ENCRYPTED if encryption.in_server else PLAIN):
            raise ProbeError("the object that a deploy left is missing")

    run = Series(client)
    run.check("old encrypted object", read)
    return run.checks


class _Objects:
    def __init__(self, client: Client) -> None:
        self.written: list[str] = []  # noted before each write, since a lost reply hides a success
        self._client = client
        self._prefix = f"smoke/{secrets.token_hex(16)}/"
        self._key = self._prefix + "an object+é"  # the signature must survive characters that get escaped
        self._upload_key = self._prefix + "multipart"
        self._body = secrets.token_bytes(64 * 1024)

    def put(self) -> None:
        self.written.append(self._key)
        try:
            put_probe(self._client, self._key, self._body)
        except ProbeError as error:
            if error.status:
                self.written.clear()  # the server answered that it stored nothing
            raise

    def get(self) -> None:
        self._compare(self._key, self._body)
        read_probe(self._client, self._key, self._body)

    def get_range(self) -> None:
        reply = self._client.s3.get_object(Bucket=PROBE_BUCKET, Key=self._key, Range="bytes=1000-1999")
        if reply["Body"].read() != self._body[1000:2000]:
            raise ProbeError("the bytes returned are not the range that was asked for")

    def listing(self) -> None:
        reply = self._client.s3.list_objects_v2(Bucket=PROBE_BUCKET, Prefix=self._prefix)
        listed = [(item["Key"], item["Size"]) for item in reply.get("Contents", ())]
        if listed != [(self._key, len(self._body))]:
            raise ProbeError("the listing does not match what was written")

    def copy(self) -> None:
        key = self._prefix + "copy"
        self.written.append(key)
        self._client.s3.copy_object(
            Bucket=PROBE_BUCKET, Key=key, CopySource={"Bucket": PROBE_BUCKET, "Key": self._key}
        )
        self._compare(key, self._body)

    def tags(self) -> None:
        s3, key = self._client.s3, self._prefix + "tagged"
        self.written.append(key)
        s3.put_object(Bucket=PROBE_BUCKET, Key=key, Body=b"", Tagging="smoke=yes")
        tags = s3.get_object_tagging(Bucket=PROBE_BUCKET, Key=key)["TagSet"]
        if tags != [{"Key": "smoke", "Value": "yes"}]:
            raise ProbeError("the tags differ from those that were written")

    def virtual_host(self, domain: str) -> None:
        """The name is only in the request, which goes to this endpoint, so it needs no DNS."""
        client, name = self._client, f"{PROBE_BUCKET}.{domain}"
        if not covers(dns_names(client.served_certificate()), name):
            raise ProbeError(f"the certificate does not cover *.{domain}")
        # A server that ignores the name takes the first segment for the bucket, and so writes to no other.
        key = f"{PROBE_BUCKET}/{self._prefix}virtual"
        self.written += [key, f"{self._prefix}virtual"]
        client.fetch("PUT", f"/{key}", body=self._body, headers={"host": f"{name}:{client.endpoint.port}"})
        if client.request("HEAD", f"/{PROBE_BUCKET}/{key}").status == 404:
            raise ProbeError(f"the server does not read {name} as a bucket")
        self._compare(key, self._body)

    def multipart(self) -> None:
        s3, key = self._client.s3, self._upload_key
        self.written.append(key)
        upload = s3.create_multipart_upload(Bucket=PROBE_BUCKET, Key=key)["UploadId"]
        bodies = (secrets.token_bytes(_SMALLEST_PART), self._body)
        parts: list[CompletedPartTypeDef] = []
        for number, body in enumerate(bodies, 1):
            reply = s3.upload_part(
                Bucket=PROBE_BUCKET, Key=key, UploadId=upload, PartNumber=number, Body=body
            )
            parts.append({"PartNumber": number, "ETag": reply["ETag"]})
        s3.complete_multipart_upload(
            Bucket=PROBE_BUCKET, Key=key, UploadId=upload, MultipartUpload={"Parts": parts}
        )
        self._compare(key, b"".join(bodies))

    def presigned(self) -> None:
        url = self._client.s3.generate_presigned_url(
            "get_object", {"Bucket": PROBE_BUCKET, "Key": self._key}, ExpiresIn=300
        )
        response = self._client.send("GET", url, {})
        if response.status != 200:
            raise response.error(self._client.hidden)
        compare(response.body, self._body)

    def refused(self, caller: Client, *, signed: bool) -> None:
        key = self._prefix + "intruder"
        self.written.append(key)
        replies = {
            "get": caller.request("GET", f"/{PROBE_BUCKET}/{self._key}", signed=signed),
            "list": caller.request("GET", f"/{PROBE_BUCKET}", {"prefix": self._prefix}, signed=signed),
            "put": caller.request("PUT", f"/{PROBE_BUCKET}/{key}", body=b"smoke", signed=signed),
        }
        if allowed := [action for action, reply in replies.items() if is_allowed(caller, reply)]:
            raise ProbeError(f"allowed to {', '.join(allowed)} in bucket {PROBE_BUCKET}")

    def wrong_secret(self) -> None:
        if takes_wrong_secret(self._client):
            raise ProbeError(WRONG_SECRET_TAKEN)

    def delete(self) -> None:
        self._client.s3.delete_object(Bucket=PROBE_BUCKET, Key=self._key)
        if self._client.request("GET", f"/{PROBE_BUCKET}/{self._key}", expect=(200, 404)).status == 200:
            raise ProbeError("the object is still there")

    def clean_up(self) -> None:
        s3 = self._client.s3
        reply = s3.delete_objects(
            Bucket=PROBE_BUCKET, Delete={"Objects": [{"Key": key} for key in dict.fromkeys(self.written)]}
        )
        if self._upload_key in self.written:
            # MinIO lists unfinished uploads only by their whole key.
            uploads = s3.list_multipart_uploads(Bucket=PROBE_BUCKET, Prefix=self._upload_key)
            for upload in uploads.get("Uploads", ()):
                s3.abort_multipart_upload(Bucket=PROBE_BUCKET, Key=upload["Key"], UploadId=upload["UploadId"])
        if any(error.get("Code") != "NoSuchKey" for error in reply.get("Errors", ())):
            raise ProbeError(f"objects are left under {PROBE_BUCKET}/{self._prefix}")

    def _compare(self, key: str, expected: bytes) -> None:
        compare(self._client.s3.get_object(Bucket=PROBE_BUCKET, Key=key)["Body"].read(), expected)
