"""Continuous writes and reads, with an account of what failed and of what was acknowledged."""

import contextlib
import itertools
import random
import time
import uuid

from botocore.exceptions import BotoCoreError, ClientError

from tests.driver import default_client, s3_client
from tests.lab.project import eventually, repeating

BUCKET = "load"
# A key that a stopped MinIO node has left locked would hold up its client for a minute or more.
LONGEST_GAP = 45


def body_of(key):
    # Some are small enough to be kept inside MinIO's metadata, and some are not.
    chance = random.Random(key)
    return chance.randbytes(chance.choice([100, 2_000, 20_000, 400_000]))


class Load:
    """Each request tries every client once, starting with any. A write keeps its key, as a real one does."""

    def __init__(self, clients):
        self.clients = clients
        self.acknowledged, self.failures, self.requests = [], [], 0
        self._written_at = []
        self._chance = random.Random(0)

    @classmethod
    def failing_over(cls, credentials, **config):
        return cls([s3_client(credentials, endpoint, **config) for endpoint in credentials["endpoints"]])

    @classmethod
    def through_gateways(cls, credentials, urls):
        """With no retry but at another gateway."""
        return cls([s3_client(credentials, url) for url in urls])

    @classmethod
    def through_gateway(cls, credentials):
        """boto3 with its defaults."""
        return cls([default_client(credentials)])

    def _request(self, call):
        self.requests += 1
        first, errors = self._chance.randrange(len(self.clients)), []
        for client in self.clients[first:] + self.clients[:first]:
            try:
                return call(client)
            except (BotoCoreError, ClientError) as error:
                errors.append(str(error))
        self.failures.append(errors)
        return None

    def _read(self, key):
        found = self._request(lambda client: client.get_object(Bucket=BUCKET, Key=key)["Body"].read())
        assert found in (None, body_of(key)), f"{key} came back changed"
        return found is not None

    def write(self):
        key = uuid.uuid4().hex
        if stored := self._request(
            lambda client: client.put_object(Bucket=BUCKET, Key=key, Body=body_of(key))
        ):
            self.acknowledged.append(key)
            self._written_at.append(time.monotonic())
        return bool(stored)

    def write_and_read(self):
        self.write()
        self._read(self._chance.choice(self.acknowledged))

    def fill(self, count=10):
        for _ in range(count):
            assert self.write(), self.failures
        return self

    @contextlib.contextmanager
    def running(self, title, longest_gap=LONGEST_GAP):
        self.failures, self.requests, self._written_at = [], 0, []
        self.fill(1)
        began = time.monotonic()
        with repeating(self.write_and_read, pause=0.25):
            yield self
            took, so_far = time.monotonic() - began, len(self.acknowledged)
            eventually(lambda: len(self.acknowledged) > so_far, explain=lambda: self.failures[-2:])
        pause = max(later - earlier for earlier, later in itertools.pairwise(self._written_at))
        print(
            f"\nmeasured: {title}: {len(self.failures)} of {self.requests} requests failed in {took:.1f} s;"
            f" the longest time between two writes was {pause:.1f} s"
        )
        assert pause < longest_gap

    def unreadable(self, keys):
        # A second try, since the first may use a connection from before a power cut.
        return [key for key in keys if not (self._read(key) or self._read(key))]

    def check_nothing_lost(self):
        assert self.acknowledged
        assert self.unreadable(self.acknowledged) == [], self.failures[-1]
