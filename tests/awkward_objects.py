"""Objects that copiers get wrong, written and read with boto3 alone."""

import gzip
import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.driver import s3_client

MIB = 1 << 20
NAMES = [
    *("plain", "with space", " lead and trail ", "a+b", "100%", "%41%2F", "q?x=1&y#z", "<xml>&amp;'\""),
    *("tab\there", "line\nbreak", "return\r", "bell\x07\x01", "back\\slash", "~*:;,=@$", "😀/日本語"),
    *("caf\u00e9", "cafe\u0301", "CASE", "case", "...", "x" * 240, "marker/", "a/b/c/d/e/f"),
]
HEADERS = [
    {},
    {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "max-age=60,  public"},
    {"Content-Disposition": 'attachment; filename="a b.txt"', "Content-Language": "de-CH"},
    {"Expires": "Wed, 21 Oct 2037 07:28:00 GMT", "x-amz-meta-mtime": "1.5", "x-amz-meta-Mixed_Case": "V"},
    {"Expires": "0", "x-amz-meta-empty": ""},
    {"x-amz-meta-name": "Zoë Å 日本 😀 à", "x-amz-meta-encoded": "=?UTF-8?B?w6k=?="},
    {"x-amz-meta-blanks": "two  spaces\tand a tab", "x-amz-meta-a.b+c": '{"json": [1, 2]}'},
    {"Content-Encoding": "gzip", "Content-Type": "application/json"},
]
_KEPT = ("x-amz-meta-", "content-", "cache-control", "expires", "etag")


class Bucket:
    def __init__(self, credentials, name):
        self.name = name
        self.s3 = s3_client(
            credentials,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        self._next = threading.local()
        self.s3.meta.events.register("before-sign.s3", self._add_headers)

    def _add_headers(self, request, **_):
        """boto3's own parameters refuse much of what servers accept."""
        for name, value in vars(self._next).pop("headers", {}).items():
            request.headers[name] = value

    def create(self, **options):
        self.s3.create_bucket(Bucket=self.name, **options)
        return self

    def put(self, key, body=b"x", headers=None, **options):
        self._next.headers = headers or {}
        self.s3.put_object(Bucket=self.name, Key=key, Body=body, **options)

    def put_parts(self, key, sizes, headers=None, numbers=None, seed=""):
        self._next.headers = headers or {}
        where = {"Bucket": self.name, "Key": key}
        where["UploadId"] = self.s3.create_multipart_upload(**where)["UploadId"]
        parts = []
        for number, size in zip(numbers or range(1, len(sizes) + 1), sizes, strict=True):
            body = random.Random(f"{seed} {number}").randbytes(size)
            etag = self.s3.upload_part(**where, PartNumber=number, Body=body)["ETag"]
            parts.append({"PartNumber": number, "ETag": etag})
        self.s3.complete_multipart_upload(**where, MultipartUpload={"Parts": parts})

    def fill(self, count):
        def put(number):
            name, headers = NAMES[number % len(NAMES)], HEADERS[number % len(HEADERS)]
            size = 0 if name.endswith("/") else (0, 1, 700, 3073, 9000)[number % 5]
            body = random.Random(number).randbytes(size)
            if size and "Content-Encoding" in headers:
                body = gzip.compress(body)
            folder = number // len(NAMES)
            self.put(f"{folder}/{name}" if folder else name, body, headers)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(put, range(count)))

    def get(self, key):
        return self.s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [item["Key"] for page in pages for item in page.get("Contents", ())]

    def uploads(self, key):
        return self.s3.list_multipart_uploads(Bucket=self.name, Prefix=key).get("Uploads", [])

    def contents(self):
        """By key: the digest of the bytes, and the headers as they came."""

        def read(key):
            reply = self.s3.get_object(Bucket=self.name, Key=key)
            headers = reply["ResponseMetadata"]["HTTPHeaders"]
            kept = {name: value for name, value in headers.items() if name.startswith(_KEPT)}
            return key, {**kept, "sha256": hashlib.sha256(reply["Body"].read()).hexdigest()}

        with ThreadPoolExecutor(4) as pool:
            return dict(pool.map(read, self.keys()))
