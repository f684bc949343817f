"""Fills sized tenants, and looks for their text on the raw drives."""

import contextlib
import mmap
import os
import random
import uuid
from concurrent.futures import ThreadPoolExecutor

from botocore.exceptions import ClientError

from tests.driver import s3_client

MIB = 2**20
BUCKET = "files"


def marked(marker, key, size=MIB):
    """Incompressible, with the marker often enough that every shard has it."""
    chance = random.Random(key)
    return b"".join(marker + chance.randbytes(4096 - len(marker)) for _ in range(size // 4096))


class Filler:
    def __init__(self, project, name):
        self.project, self.name = project, name
        self.marker, self.stored = f"text of {name} {uuid.uuid4().hex}".encode(), {}
        self.connect()

    def connect(self):
        keys = self.project.credentials(self.name)
        self.clients = [s3_client(keys, endpoint) for endpoint in keys["endpoints"]]
        self.s3 = self.clients[0]
        return self

    def put(self, size=MIB, s3=None):
        """False after the error that says it is full."""
        key = uuid.uuid4().hex
        try:
            (s3 or self.s3).put_object(Bucket=BUCKET, Key=key, Body=marked(self.marker, key, size))
        except ClientError as error:
            assert error.response["ResponseMetadata"]["HTTPStatusCode"] == 507, error
            return False
        self.stored[key] = size
        return True

    @property
    def total(self):
        return sum(self.stored.values())

    def fill_to(self, total, size=MIB):
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(self.put, [size] * int((total - self.total) // size)))
        return self

    def fill(self, limit, size=MIB):
        """Through every node at once. Returns the share of its limit that it took."""

        def until_refused(s3):
            while self.put(size, s3):
                assert self.total < 1.5 * limit

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(until_refused, (self.clients * 4)[:4]))
        until_refused(self.s3)
        print(f"\nmeasured: {self.name} took {self.total / limit:.1%} of its size, by {size // MIB} MiB")
        return self.total / limit

    def delete(self, count):
        for key in list(self.stored)[:count]:
            self.s3.delete_object(Bucket=BUCKET, Key=key)
            del self.stored[key]

    def check(self):
        def is_whole(key):
            return self.s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() == marked(
                self.marker, key, self.stored[key]
            )

        self.connect()
        with ThreadPoolExecutor(4) as pool:
            assert self.stored and all(pool.map(is_whole, self.stored))


def on_raw_drive(lab, host, drive, *texts):
    """Those of the texts that the drive's own image holds, in files or in free space."""
    lab.ssh(host, f"sync -f {drive}/data/*; sync -f {drive}")
    found = set()
    with open(lab.state / host / f"{drive.strip('/')}.img", "rb") as image:
        whole, end = mmap.mmap(image.fileno(), 0, prot=mmap.PROT_READ), 0
        with whole, contextlib.suppress(OSError):  # past the last data
            while True:
                start = os.lseek(image.fileno(), end, os.SEEK_DATA)
                end = os.lseek(image.fileno(), start, os.SEEK_HOLE)
                found.update(text for text in texts if whole.find(text, start, end) >= 0)
    return found


def free_bytes(lab, host, drive):
    return int(lab.ssh(host, f"sync -f {drive}; df --output=avail -B1 {drive} | tail -1").stdout)
