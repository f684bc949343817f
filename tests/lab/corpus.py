"""Objects of mixed sizes, some versioned and some multipart, and the hash of every version."""

import hashlib
import io
import random
from concurrent.futures import ThreadPoolExecutor

from boto3.s3.transfer import TransferConfig

from tests.driver import s3_client

BUCKETS = {"plain": {}, "versioned": {"versioning": True}}
_PART = 5 * 1024**2
_RETRIES = {"total_max_attempts": 5, "mode": "standard"}


def _each(work, items):
    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(work, items))


class Corpus:
    def __init__(self, keys):
        self.keys = keys
        self.hashes = {}  # by bucket, key and version
        self.deleted = set()  # keys of `versioned` whose newest version is a delete marker

    def add(self, prefix, count, multipart=0, endpoint=None):
        client = s3_client(self.keys, endpoint, retries=_RETRIES)

        def put(number):
            key = f"{prefix}/{number % 7}/{number}"
            chance, bucket = random.Random(key), "plain" if number % 10 else "versioned"
            for _ in range(1 if number % 10 else 3):
                # MinIO keeps a small object inside its metadata, and a larger one beside it.
                body = chance.randbytes(
                    700_000 if number % 23 == 0 else chance.choice([0, 100, 3000, 40_000])
                )
                version = client.put_object(Bucket=bucket, Key=key, Body=body).get("VersionId", "null")
                self.hashes[bucket, key, version] = hashlib.sha256(body).digest()
            if number % 50 == 10:
                client.delete_object(Bucket=bucket, Key=key)
                self.deleted.add(key)

        _each(put, range(count))
        for number in range(multipart):
            key, bucket = f"{prefix}/large/{number}", list(BUCKETS)[number % 2]
            body = random.Random(key).randbytes(2 * _PART + number + 1)
            client.upload_fileobj(io.BytesIO(body), bucket, key, Config=TransferConfig(_PART, 3, _PART))
            head = client.head_object(Bucket=bucket, Key=key)
            assert head["ETag"].endswith('-3"')
            self.hashes[bucket, key, head.get("VersionId", "null")] = hashlib.sha256(body).digest()
        return self

    def check(self, endpoint=None):
        """Every version is listed and reads back the same, and what was deleted stays so."""
        client = s3_client(self.keys, endpoint, retries=_RETRIES)
        listed, deleted = set(), set()
        for bucket in BUCKETS:
            for page in client.get_paginator("list_object_versions").paginate(Bucket=bucket):
                listed |= {(bucket, found["Key"], found["VersionId"]) for found in page.get("Versions", ())}
                deleted |= {found["Key"] for found in page.get("DeleteMarkers", ()) if found["IsLatest"]}
        assert (listed ^ self.hashes.keys(), deleted) == (set(), self.deleted)

        def differs(version):
            reply = client.get_object(Bucket=version[0], Key=version[1], VersionId=version[2])
            return version if hashlib.sha256(reply["Body"].read()).digest() != self.hashes[version] else None

        assert list(filter(None, _each(differs, self.hashes))) == []
