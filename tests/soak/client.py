"""A client that writes, overwrites and reads, and knows which answers its acknowledged writes allow."""

import collections
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from botocore.exceptions import BotoCoreError, ClientError, FlexibleChecksumError

from tests.lab.load import BUCKET, body_of
from tests.soak.tally import say

# A MinIO node that dies in a write can leave that key locked for two minutes.
LOCKED_SECONDS = 130
RIGHT, WRONG, SILENT = "right", "wrong", "silent"


def _body(key, version):
    return b"%d\n" % version + body_of(f"{key} {version}")


class Client:
    """Each request tries the `ways` in turn, which are boto3 clients without retries."""

    def __init__(self, tenant, ways, patience=LOCKED_SECONDS):
        self.tenant, self.ways, self._patience = tenant, ways, patience
        self._lock, self._chance = threading.Lock(), random.Random(0)
        self._sent, self._acknowledged = {}, {}  # the latest version of each key
        self._keys, self._due, self._wrong = [], set(), set()
        # A try that failed may still arrive after a later write, so only the other keys are overwritten.
        self._certain = collections.deque(maxlen=30)
        self._failed_at, self._last_error = {}, None
        self._figures = collections.Counter()

    def _in_turn(self, ways):
        first = self._chance.randrange(len(ways))
        return ways[first:] + ways[:first]

    def write(self, key=None):
        """One in three is an overwrite. A `key` that is named here is left alone afterwards."""
        with self._lock:
            overwrites = not key and self._certain and self._chance.random() < 1 / 3
            name = self._chance.choice(self._certain) if overwrites else key or uuid.uuid4().hex
            if overwrites:
                self._certain.remove(name)
            version = self._sent[name] = self._sent.get(name, 0) + 1
        for way in self._in_turn(self.ways):
            try:
                way.put_object(Bucket=BUCKET, Key=name, Body=_body(name, version))
            except (BotoCoreError, ClientError) as error:
                self._failed_at[name], self._last_error = time.monotonic(), error
                continue
            with self._lock:
                self._acknowledged[name] = version
                self._keys.append(name)
                self._due.add(name)
                self._figures.update(acknowledged=1, overwrites=int(version > 1))
                if not key and name not in self._failed_at:
                    self._certain.append(name)
            return True
        with self._lock:
            if name in self._acknowledged:
                self._due.add(name)  # an overwrite that fails must not take the old object with it
        return False

    def read(self):
        """As often one of the latest keys as any."""
        self._read(self._chance.choice(self._chance.choice([self._keys, self._keys[-20:]])), self.ways)

    def _read(self, key, ways):
        outcome = SILENT
        for way in self._in_turn(ways):
            if not (least := self._acknowledged.get(key)):
                return RIGHT  # it has been counted as lost
            try:
                found = self._fault_in(way.get_object(Bucket=BUCKET, Key=key)["Body"].read(), key, least)
            except FlexibleChecksumError:
                found = "bytes that fail their checksum"
            except (BotoCoreError, ClientError) as error:
                self._last_error = error
                code = error.response["Error"]["Code"] if isinstance(error, ClientError) else None
                if code not in ("NoSuchKey", "NoSuchBucket", "404"):
                    continue
                found = code
            if not found:
                return RIGHT
            outcome = WRONG
            self._note_wrong(key, way.meta.endpoint_url, found)
        return outcome

    def _fault_in(self, body, key, least):
        version = next((n for n in range(self._sent[key], 0, -1) if body == _body(key, n)), None)
        if version is None:
            return f"{len(body)} bytes that were never written"
        return f"version {version}" if version < least else None

    def _describe(self, key):
        unanswered = self._sent[key] > self._acknowledged.get(key, 0)
        note = f", and version {self._sent[key]} was sent but not acknowledged" if unanswered else ""
        return f"{key}, of which version {self._acknowledged.get(key)} was acknowledged{note}"

    def _note_wrong(self, key, endpoint, found):
        with self._lock:
            self._due.add(key)
            if (key, endpoint, found) not in self._wrong:
                self._wrong.add((key, endpoint, found))
                self._figures["wrong_answers"] += 1
                say(f"WRONG ANSWER from {self.tenant} at {endpoint}: {found} for {self._describe(key)}")

    def read_back(self, ways, *, always=(), everything=False, healthy=True):
        """Reads what has been written since the last time, and returns the figures since then.

        An object for which no answer comes is lost, unless the tenant is known not to be `healthy`.
        """
        with self._lock:
            lately = time.monotonic() - self._patience
            maybe_locked = {key for key in self._due if self._failed_at.get(key, lately) > lately}
            keys = set(self._acknowledged) if everything else {*self._due, *always}
            self._due = set()
        outcomes = self._insist(keys, ways, once=() if everything else maybe_locked)
        with self._lock:
            for key, outcome in outcomes.items():
                if outcome == SILENT and key in maybe_locked and not everything:
                    self._due.add(key)
                elif outcome == WRONG or healthy:
                    why = "only wrong answers" if outcome == WRONG else self._last_error
                    say(f"LOST by {self.tenant}: {self._describe(key)}: {why}")
                    self._figures["lost"] += 1
                    del self._acknowledged[key]
                    if key in self._certain:
                        self._certain.remove(key)
                else:
                    self._figures["unread"] += 1
            figures, self._figures = self._figures, collections.Counter()
        return figures

    def _insist(self, keys, ways, once):
        """The outcome for each key that did not come back right. Silence about those in `once` is taken."""
        outcomes, last_right = dict.fromkeys(keys, SILENT), time.monotonic()

        def ask(key):
            nonlocal last_right
            outcome = self._read(key, ways) if time.monotonic() < last_right + self._patience else SILENT
            if outcome == RIGHT:
                last_right = time.monotonic()
                del outcomes[key]
            elif outcome == WRONG:
                outcomes[key] = WRONG

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(ask, keys))
            while time.monotonic() < last_right + self._patience and (
                again := [key for key, outcome in outcomes.items() if outcome == WRONG or key not in once]
            ):
                time.sleep(self._patience / 200)
                list(pool.map(ask, again))
        return outcomes
