"""Every kind of write that a drive can miss, and a comparison of drives that shows which it did."""

import io
import re
from collections import defaultdict
from datetime import UTC, datetime

from playbooks.module_utils.s3fleet_host import xl_meta

LARGE = b"x" * 2**20  # not kept inside the metadata
UNTIL = datetime(2040, 1, 2, tzinfo=UTC)
ODD = "o é +%41?#&.csv"
TAGS = [{"Key": "state", "Value": "new + a/b"}]
# Not what the server keeps for itself, and changes as it likes.
_COMPARED = re.compile(
    r"(?!\.minio\.sys|s3fleet-)|\.minio\.sys/(config/iam/users/|buckets/[^/]+/\.metadata\.bin)"
)


class Writes:
    """Made with every drive. Call `while_away` and `change_locks` without some, then `afterwards`."""

    def __init__(self, s3, name):
        self.name = name
        self.plain, self.kept, self.locked, self.new = (
            f"{name}-{b}" for b in ("plain", "kept", "lock", "new")
        )
        for bucket in (self.plain, self.kept, self.locked):
            s3.create_bucket(Bucket=bucket, ObjectLockEnabledForBucket=bucket == self.locked)
        s3.put_bucket_versioning(Bucket=self.kept, VersioningConfiguration={"Status": "Enabled"})
        for key in (
            "untouched",
            "small",
            "large",
            "copied",
            "deleted",
            "folder/deleted",
            "swept",
            "a",
            f"odd/{ODD}",
        ):
            s3.put_object(Bucket=self.plain, Key=key, Body=LARGE if key == "large" else b"old")
        s3.put_object(Bucket=self.plain, Key="marker/")
        for key in ("tagged", "untagged"):
            s3.put_object(Bucket=self.plain, Key=key, Tagging="state=old")
        self.versions = {
            key: s3.put_object(Bucket=self.kept, Key=key)["VersionId"]
            for key in ("newer", "marked", "thinned", "thinned", "swept", "swept")
        }
        for key in ("held", "retained"):
            s3.put_object(Bucket=self.locked, Key=key)
        lock = {"ObjectLockMode": "GOVERNANCE", "ObjectLockRetainUntilDate": UNTIL}
        s3.put_object(Bucket=self.locked, Key="released", **lock)
        self.upload = {"Bucket": self.plain, "Key": "parts"}
        self.upload["UploadId"] = s3.create_multipart_upload(**self.upload)["UploadId"]

    def while_away(self, s3):
        plain, kept = {"Bucket": self.plain}, {"Bucket": self.kept}
        for key in ("fresh", "small", "large", ODD, f"odd/{ODD}", "marker/", "a/hidden"):
            s3.put_object(**plain, Key=key, Body={"large": LARGE + b"new", "marker/": b""}.get(key, b"new"))
        source = {"CopySource": f"{self.plain}/copied", "MetadataDirective": "REPLACE"}
        s3.copy_object(**plain, Key="copied", Metadata={"state": "new"}, **source)
        for key in ("deleted", "folder/deleted"):
            s3.delete_object(**plain, Key=key)
        s3.delete_objects(**plain, Delete={"Objects": [{"Key": "swept"}]})
        s3.put_object_tagging(**plain, Key="tagged", Tagging={"TagSet": TAGS})
        s3.delete_object_tagging(**plain, Key="untagged")
        self.part = s3.upload_part(**self.upload, PartNumber=1, Body=LARGE)["ETag"]

        s3.put_object(**kept, Key="newer", Body=LARGE)
        s3.delete_object(**kept, Key="marked")
        s3.delete_object(**kept, Key="thinned", VersionId=self.versions["thinned"])
        s3.delete_objects(**kept, Delete={"Objects": [{"Key": "swept", "VersionId": self.versions["swept"]}]})

        s3.put_bucket_tagging(**plain, Tagging={"TagSet": TAGS})
        s3.put_bucket_versioning(**kept, VersioningConfiguration={"Status": "Suspended"})
        s3.create_bucket(Bucket=self.new)
        s3.put_object(Bucket=self.new, Key="first")

    def change_locks(self, s3):
        locked = {"Bucket": self.locked}
        s3.put_object_legal_hold(**locked, Key="held", LegalHold={"Status": "ON"})
        retention = {"Mode": "COMPLIANCE", "RetainUntilDate": UNTIL}
        s3.put_object_retention(**locked, Key="retained", Retention=retention)
        s3.put_object_retention(**locked, Key="released", Retention={}, BypassGovernanceRetention=True)

    def afterwards(self, s3):
        parts = {"Parts": [{"PartNumber": 1, "ETag": self.part}]}
        s3.complete_multipart_upload(**self.upload, MultipartUpload=parts)

    def check_served(self, s3):
        plain, locked = {"Bucket": self.plain}, {"Bucket": self.locked}
        assert s3.get_object(**plain, Key="small")["Body"].read() == b"new"
        assert s3.get_object_tagging(**plain, Key="tagged")["TagSet"] == TAGS
        assert s3.get_object_tagging(**plain, Key="untagged")["TagSet"] == []
        assert s3.get_object_legal_hold(**locked, Key="held")["LegalHold"] == {"Status": "ON"}
        assert s3.get_object_retention(**locked, Key="retained")["Retention"]["RetainUntilDate"] == UNTIL
        assert "ObjectLockMode" not in s3.head_object(**locked, Key="released")
        assert s3.get_bucket_tagging(**plain)["TagSet"] == TAGS
        assert s3.get_bucket_versioning(Bucket=self.kept)["Status"] == "Suspended"


def uneven(drives):
    """The objects that the drives of one set do not hold alike. Each drive maps its files to their bytes."""
    copies = defaultdict(list)
    for files in drives:
        for path in filter(_COMPARED.match, files):
            if path.endswith("/xl.meta"):
                name, versions = path.removesuffix("/xl.meta"), xl_meta.versions(io.BytesIO(files[path]))
                parts = sorted(p for v in versions for p in v["parts"] if f"{name}/{p}" in files)
                copies[name].append((parts, [(v["id"], v["modified"], v["headers"]) for v in versions]))
    assert copies
    return {name for name, held in copies.items() if held != [held[0]] * len(drives)}
