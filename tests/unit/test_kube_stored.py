"""What s3fleet stores in a namespace, read back as it was written, damaged, or from a later release."""

import base64
import json

import pytest

from orchestrator.model.observation import Lease
from orchestrator.model.paths import TenantPaths
from orchestrator.platforms.kubernetes import leasing
from orchestrator.platforms.kubernetes.api import ClusterError
from orchestrator.platforms.kubernetes.namespace import Namespace
from orchestrator.platforms.kubernetes.planning.facts import RECORD, Snapshot

PATHS = TenantPaths("prod", "a")
LEASE = Lease("token", "me@here", "deploy", "2030-01-01T00:00:00Z", "boot", 7, "123", 20)


class Objects(dict):
    """Stands for the API server: only a store and a clock."""

    time = 2e9

    def now(self):
        return self.time

    def get(self, kind, namespace, name):
        return super().get((kind, name))

    def save(self, found):
        self[found["kind"], found["metadata"]["name"]] = json.loads(json.dumps(found))


@pytest.fixture
def space():
    space = Namespace(Objects(), "prod-a", PATHS, 1, print)
    assert leasing.acquire(space, LEASE, []) is None
    return space


def test_a_lease_is_read_back_until_it_lapses(space):
    assert leasing.current(space) == LEASE
    space.api.time += LEASE.ttl
    assert leasing.current(space) is None


@pytest.mark.parametrize(
    ("text", "kind"),
    [("", "failed"), ("[]", "failed"), ('{"version": 1}', "failed"), ('{"version": 2}', "newer")],
)
def test_a_lease_that_cannot_be_read_is_never_taken_for_free(space, text, kind):
    space.get("Lease", "s3fleet")["metadata"]["annotations"]["s3fleet/holder"] = text
    with pytest.raises(ClusterError) as error:
        leasing.current(space)
    assert error.value.kind == kind


def test_a_damaged_generation_counts_as_missing():
    sound = {"id": "g", "template": {"spec": {}}}
    texts = (json.dumps(sound), "{", "[]", '{"id": "h"}')
    secrets = {f"Secret {text}": {"data": {RECORD: base64.b64encode(text.encode())}} for text in texts}
    assert Snapshot(PATHS, None, None, secrets).records == {"g": sound}
