"""What the checker asks MinIO. Only `encrypt_by_default` and `load_settings` write anything."""

from __future__ import annotations

import base64
import io
import json
import os
import re
import time
from typing import Any, Literal, NamedTuple

from . import signature
from .engine_client import EngineClient, unavailable
from .request import Refused
from .reserve import Drive

UNSIGNED_TRAILER = "STREAMING-UNSIGNED-PAYLOAD-TRAILER"
_CODE = re.compile(rb'<Code>(\w+)</Code>|"Code":"(\w+)"')
# No empty body has this digest, so an upload that carries it is never stored.
_NEVER_STORED = {"content-md5": "A" * 22 + "=="}
_HEAL = "/minio/admin/v3/heal/"
_NEVER_CREATED = re.compile(rb"<Name>([^<]+)</Name><CreationDate>0001-")
# An RSA key in PKCS #1 that nobody can decrypt for. MinIO then sends nothing in the clear but its errors.
_NOBODYS_KEY = base64.b64encode(bytes.fromhex(f"3082010a0282010100{'ff' * 256}0203010001")).decode()
_SSE_S3 = (
    b"<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault><SSEAlgorithm>AES256"
    b"</SSEAlgorithm></ApplyServerSideEncryptionByDefault></Rule></ServerSideEncryptionConfiguration>"
)


Slot = tuple[int, int, int]  # a pool, a set in it, and a drive's place in that


def _slot(drive: dict[str, Any]) -> Slot:
    return drive["pool_index"], drive["set_index"], drive["disk_index"]


class Account(NamedTuple):
    secret: str
    own_policy: Any = None  # of a service account that has less than its parent's rights


class MinioApi:
    def __init__(self, client: EngineClient, root: tuple[str, str], region: str) -> None:
        self.root = root
        self._client = client
        self._region = region
        self._checks_uploads: bool | None = None

    def _send(
        self,
        keys: tuple[str, str],
        method: str,
        path: str,
        query: dict[str, str],
        headers: dict[str, str],
        content: bytes | None = None,
    ) -> tuple[str, bytes]:
        """The error's code, or "OK", and the body."""
        fields = {name: [value] for name, value in query.items()}
        headers = {"host": "localhost", "user-agent": "s3fleet-checker", **headers}
        signed = signature.signed_headers(method, path, fields, headers, keys, self._region)
        target = f"{signature.encode_path(path)}?{signature.encode_query(fields)}".rstrip("?")
        status, body = self._client.send(method, target, signed, content)
        if status == 200:
            return "OK", body
        found = _CODE.search(body)
        return (found[1] or found[2]).decode() if found else "", body

    def accepts(self, access_key: str, secret: str) -> bool:
        """Whether that is the key's secret now. An unknown or disabled key is refused."""
        code, _ = self._send((access_key, secret), "GET", "/minio/admin/v3/user-info", {"accessKey": "-"}, {})
        if code in ("OK", "AccessDenied", "XMinioAdminNoSuchUser", "XMinioAdminInvalidArgument"):
            return True  # these come after the signature's check
        if code == "SignatureDoesNotMatch":
            return False
        if code in ("InvalidAccessKeyId", "InvalidTokenId"):
            raise Refused("InvalidAccessKeyId", "The access key does not exist, or is disabled.")
        raise unavailable()

    def export_accounts(self) -> dict[str, Account]:
        import zipfile  # here, since loading it would delay every start

        code, body = self._send(self.root, "GET", "/minio/admin/v3/export-iam", {}, {})
        if code == "InternalError" and b"policies.json" in body:
            raise Refused(
                "SlowDown",
                "The server cannot export its access keys because it cannot read one of its policies. "
                "Its administrator should remove any policy that uses NotAction.",
            )
        try:
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                return {
                    access_key: Account(entry["secretKey"], entry.get("sessionPolicy"))
                    for name in ("users", "svcaccts")
                    for access_key, entry in json.loads(archive.read(f"iam-assets/{name}.json")).items()
                }
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise unavailable() from None

    def may_replicate(self, keys: tuple[str, str], bucket: str, key: str, client: str) -> bool:
        """Starts a replica's upload with a time that MinIO rejects once it has decided on access."""
        headers = {"x-amz-replication-status": "REPLICA", "x-minio-source-mtime": "-", **_NEVER_STORED}
        code, _ = self._send(keys, "PUT", f"/{bucket}/{key}", {}, {**headers, "x-forwarded-for": client})
        if code in ("", "InternalError") or code.startswith(("SlowDown", "XMinioServer", "XMinioIAM")):
            raise unavailable()
        return code == "InvalidArgument"

    def drives(self) -> dict[Slot, Drive]:
        """Those that are online."""
        _, body = self._send(self.root, "GET", "/minio/admin/v3/storageinfo", {}, {})
        return {
            _slot(each): Drive(
                each["totalspace"],
                each.get("availspace", 0),
                each.get("free_inodes", 0) if each.get("used_inodes") else None,
            )
            for each in json.loads(body)["Disks"]
            if each.get("totalspace")
        }

    def _admin(self, method: str, path: str, query: dict[str, str], sent: object = None) -> Any:
        content = None if sent is None else json.dumps(sent).encode()
        code, body = self._send(self.root, method, path, query, {}, content)
        if code != "OK":
            raise unavailable()
        return json.loads(body)

    def _drives_that_are(self, state: str) -> list[dict[str, Any]]:
        drives = self._admin("GET", "/minio/admin/v3/storageinfo", {})["Disks"] or ()
        return [drive for drive in drives if drive.get("state") == state]

    def online_drives(self) -> dict[str, Slot]:
        """By their own hosts' word, for each endpoint."""
        return {drive["endpoint"]: _slot(drive) for drive in self._drives_that_are("ok")}

    def unreachable_drives(self) -> list[Slot]:
        """Those whose host did not answer. A host calls its own drives local."""
        return [_slot(drive) for drive in self._drives_that_are("offline") if not drive.get("local")]

    def ping(self) -> None:
        """Asks no peer."""
        self._client.send("GET", "/minio/health/live", {})

    def serves_reads(self) -> bool:
        return self._client.send("GET", "/minio/health/cluster/read", {})[0] == 200

    def takes_writes(self) -> bool:
        return self._client.send("GET", "/minio/health/cluster", {})[0] == 200

    def has_key(self, bucket: str, key: str) -> bool:
        """Whether any drive that is online has a version of the key."""
        folder = key[:-1] + "__XLDIR__" if key.endswith("/") else key
        literal = re.sub(r"[*?[\\]", lambda found: "[" + found[0].replace("\\", "\\\\") + "]", folder)
        query = {"volume": bucket, "file": f"{literal}/xl.meta", "public-key": _NOBODYS_KEY}
        _, body = self._send(self.root, "GET", "/minio/admin/v3/inspect-data", query, {})
        return b"No files matched the given pattern" not in body

    def survey(self, pool: int, erasure_set: int, deadline: float) -> set[str]:
        """The drives of a set that this node itself can use, as the dry run of a heal shows.

        None are named if the set is empty or being drained. The run goes on until `end_survey`.
        """
        # A heal crashes a starting MinIO from before March 2024. This raises until it has loaded its users.
        self.accepts(*self.root)
        options = {"recursive": True, "dryRun": True, "scanMode": 1, "pool": pool, "set": erasure_set}
        token = self._admin("POST", _HEAL, {"forceStart": "true"}, options)["clientToken"]
        while time.monotonic() < deadline:
            time.sleep(0.02)
            status = self._admin("POST", _HEAL, {"clientToken": token}, {})
            for item in status["Items"] or ():
                if item["type"] != "bucket" and (drives := item["before"]["drives"]):
                    return {drive["endpoint"] for drive in drives if drive["state"] in ("ok", "missing")}
            if status["Summary"] == "finished":
                return set()
            if status["Summary"] == "stopped":
                break
        raise unavailable()

    def end_survey(self) -> None:
        self._admin("POST", _HEAL, {"forceStop": "true"}, {})

    def buckets_without_settings(self) -> list[str]:
        """In this node's memory. The time of its creation is one of a bucket's settings."""
        return [name.decode() for name in _NEVER_CREATED.findall(self.read("/", {}) or b"")]

    def load_settings(self, bucket: str) -> Literal["loaded", "not found", "failed"]:
        """An update with no change. MinIO saves it only if it can read them, and each node loads it."""
        update = json.dumps({"bucket": bucket, "updatedAt": "9999-01-01T00:00:00Z"}).encode()
        path = "/minio/admin/v3/site-replication/peer/bucket-meta"
        code, body = self._send(self.root, "PUT", path, {}, {}, update)
        return "loaded" if code == "OK" else "not found" if b"config file not found" in body else "failed"

    def read(self, path: str, query: dict[str, str]) -> bytes | None:
        """As root. None if the bucket has gone."""
        code, body = self._send(self.root, "GET", path, query, {})
        if code not in ("OK", "NoSuchBucket"):
            raise unavailable()
        return body if code == "OK" else None

    def encrypt_by_default(self, bucket: str) -> None:
        """Without this default, MinIO encrypts in the way that makes an ETag a random number.

        Asked each time, since the default or the bucket may just have been deleted through another node.
        """
        path, query = f"/{bucket}", {"encryption": ""}
        code, _ = self._send(self.root, "GET", path, query, {})
        if code == "ServerSideEncryptionConfigurationNotFoundError":
            code, _ = self._send(self.root, "PUT", path, query, {}, _SSE_S3)
        if code not in ("OK", "NoSuchBucket", "InvalidBucketName"):
            raise unavailable()

    def has_object_lock(self, bucket: str) -> bool:
        return self._object_lock(bucket) is not None

    def has_default_retention(self, bucket: str) -> bool:
        return b"<DefaultRetention>" in (self._object_lock(bucket) or b"")

    def _object_lock(self, bucket: str) -> bytes | None:
        code, body = self._send(self.root, "GET", f"/{bucket}", {"object-lock": ""}, {})
        if code not in ("OK", "ObjectLockConfigurationNotFoundError", "NoSuchBucket"):
            raise unavailable()
        return body if code == "OK" else None

    def checks_uploads(self) -> bool:
        """Whether this build checks the header's signature on a plain upload with a trailing checksum."""
        if self._checks_uploads is None:
            headers = {"x-amz-content-sha256": UNSIGNED_TRAILER, "content-encoding": "aws-chunked"}
            wrong, path = (self.root[0], "-"), f"/s3fleet-{os.urandom(16).hex()}/-"
            codes = {
                self._send(wrong, "PUT", path, query, headers)[0]
                for query in ({}, {"partNumber": "1", "uploadId": "-"})
            }
            if codes != {"SignatureDoesNotMatch"} and "NoSuchBucket" not in codes:
                raise unavailable()
            self._checks_uploads = codes == {"SignatureDoesNotMatch"}
        return self._checks_uploads
