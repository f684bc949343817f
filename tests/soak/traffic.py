"""Keeps a client and an impostor at work on each tenant of a fleet, and asks them what they have found."""

import collections
import contextlib
import functools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from botocore.exceptions import BotoCoreError, ClientError

from tests.driver import s3_client
from tests.lab.load import BUCKET
from tests.lab.project import eventually, repeating
from tests.soak.client import Client
from tests.soak.impostor import PREFIX, Impostor

KEPT = "kept"  # the object that the impostor tries to delete
_TIME_OUTS = {"connect_timeout": 2, "read_timeout": 8}


class Users:
    """Of one tenant."""

    def __init__(self, fleet, tenant, hurry):
        self._fleet, self._tenant, self._hurry = fleet, tenant, hurry
        self.client, self.impostor = Client(tenant, []), Impostor(tenant, KEPT, fleet.wrong_secret_forms)
        self._threads, self._doors = contextlib.ExitStack(), set()

    def start(self):
        self.follow()
        eventually(lambda: self.client.write(KEPT))
        for work, pause in (
            (self.client.write, 0.3),
            (self.client.read, 0.2),
            (self._write_in_a_hurry, 0.02),
        ):
            self._threads.enter_context(repeating(work, pause))

    def stop(self):
        self._threads.close()

    def _write_in_a_hurry(self):
        if self._hurry.is_set():
            self.client.write()

    def follow(self):
        """Takes up the tenant's present nodes and access keys."""
        with ThreadPoolExecutor() as pool:
            ask = functools.partial(self._fleet.credentials, self._tenant)
            root, app = pool.map(lambda whose: ask(*whose), ([], ["--user", "app"]))
        urls = dict.fromkeys([app["endpoint"], *app["endpoints"]])
        settings = {**_TIME_OUTS, "response_checksum_validation": self._fleet.checksum_validation}
        self._every_way = [s3_client(app, url, **settings) for url in urls]
        is_published = self._fleet.tenants[self._tenant].get("publish")
        self.client.ways = self._every_way[:1] if is_published else self._every_way
        self.impostor.know(root, app)
        for door in self._fleet.doors(self._tenant, app) - self._doors:
            self._doors.add(door)  # a thread for each, so that a dead host does not spare the others
            self._threads.enter_context(repeating(functools.partial(self.impostor.knock, door), pause=0.4))

    def _stored_by_impostor(self):
        for way in self._every_way:
            with contextlib.suppress(BotoCoreError, ClientError):
                return way.list_objects_v2(Bucket=BUCKET, Prefix=PREFIX)
        return None

    def check(self, everything=False, healthy=True):
        figures = self.client.read_back(
            self._every_way, always=[KEPT], everything=everything, healthy=healthy
        )
        listing = self._stored_by_impostor() or self._stored_by_impostor()
        figures.update(self.impostor.count(each["Key"] for each in (listing or {}).get("Contents", ())))
        if listing is None:
            figures["unread"] += 1
        return figures


class Traffic:
    def __init__(self, fleet):
        self._fleet, self._users, self._hurry = fleet, {}, threading.Event()
        self._of_those_gone = collections.Counter()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._each(Users.stop)

    def _each(self, work, tenants=None):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(work, [self._users[name] for name in tenants or self._users]))

    def add(self, *tenants):
        self._users |= {name: Users(self._fleet, name, self._hurry) for name in tenants}
        self._each(Users.start, tenants)

    def follow(self, tenant):
        self._users[tenant].follow()

    def fill(self, tenant, count):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: eventually(self._users[tenant].client.write), range(count)))

    def retire(self, tenant):
        """Before it is destroyed."""
        self._users[tenant].stop()
        self._of_those_gone.update(self._users[tenant].check(everything=True))
        del self._users[tenant]

    @contextlib.contextmanager
    def hurrying(self):
        """With no pause between writes, so that a fault finds some that were only just acknowledged."""
        self._hurry.set()
        try:
            time.sleep(0.3)
            yield
        finally:
            self._hurry.clear()

    def check(self):
        """The figures since the last check."""
        gone, self._of_those_gone = self._of_those_gone, collections.Counter()
        return sum(self._each(Users.check), gone)

    def finish(self, healthy):
        """Stops, and reads every object once more."""
        self._each(Users.stop)
        return sum(self._each(lambda users: users.check(True, healthy)), self._of_those_gone)
