"""A cloud-scale tenant's plans, carried out on a stand-in for the API server. The lab tests add pods."""

import json
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import Mock

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Write
from orchestrator.model.secrets import ServerTls
from orchestrator.planning import goals
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.lifecycle import plan_destroy, plan_stop
from orchestrator.platforms import Platforms
from orchestrator.platforms.kubernetes import changing, platform
from orchestrator.rollout.lease import Leases
from orchestrator.rollout.writer import Verdict, Writer
from tests.cases.world import pem
from tests.unit.test_kube_planning import make  # noqa: F401


class Store(dict):
    """Keeps objects, and runs no controller."""

    server, identity = "https://cluster.invalid", "test"

    def now(self):
        return 2e9

    def get(self, kind, namespace, name):
        return super().get((kind, name))

    def every(self, kind, namespace, **selectors):
        return [found for (its_kind, _), found in self.items() if its_kind == kind]

    def apply(self, found, dry_run=False):
        found = json.loads(json.dumps(found)) | {"status": {"observedGeneration": 1}}
        key, metadata = (found["kind"], found["metadata"]["name"]), found["metadata"]
        if key[0] == "Namespace" and key in self:  # applying keeps what was set at its creation
            metadata["annotations"] = self[key]["metadata"]["annotations"] | metadata["annotations"]
        metadata |= {"uid": "u", "generation": 1}
        if not dry_run:
            self[key] = found
        return found

    save = apply

    def delete(self, kind, namespace, name, uid=None):
        self.pop((kind, name), None)


class Cluster:
    def __init__(self, instance, monkeypatch):
        self.instance, self.store = instance, Store()
        monkeypatch.setattr(platform, "Api", lambda *_: self.store)
        monkeypatch.setattr(changing, "check_image", Mock(return_value=["silo", "2026-11-12"]))
        monkeypatch.setattr(changing, "check_room", Mock())
        monkeypatch.setattr(changing, "await_pods", Mock())
        spec = Mock(tenants={"a": instance.tenant})
        spec.name = "prod"
        self.platform = platform.Kubernetes(None, spec, {"a": instance.layout.cluster}, 1, Reporter())
        self.platforms = Platforms(None, self.platform, self.platform._places)

    def observe(self):
        layout = self.instance.layout
        return Observation(self.platform.observe({pod: layout.slots(pod) for pod in layout.nodes}).complete())

    def plan(self):
        seen, tls = self.observe(), ServerTls(pem("leaf"), "key", pem("CA"))
        goal = goals.from_spec(self.instance, seen, self.platform.render, tls, None)
        return converge(replace(goal, objects=self.platform.surroundings(self.instance, seen)), seen)

    @contextmanager
    def writer(self, plan):
        seen = self.observe()
        with Leases(self.platforms, seen, [plan], "test") as leases:
            yield Writer(self.platforms, leases, seen, "prod", "test")

    def carry_out(self, plan, verified=None):
        with self.writer(plan) as writer:
            for step in (step for step in plan.steps if isinstance(step, Write)):
                assert writer.apply([(plan, step.orders)]) == {}
            assert writer.record([Verdict(plan, "done", verified)]) == {}

    def kinds(self):
        return {kind for kind, _ in self.store if not kind.startswith("Validating")}


@pytest.fixture
def cluster(make, monkeypatch):  # noqa: F811
    return Cluster(make(), monkeypatch)


def test_a_tenant_is_installed_stopped_and_purged(cluster):
    plan = cluster.plan()
    cluster.carry_out(plan, plan.record)
    installed = cluster.observe().newest("a")
    assert (installed.certificate, installed.pending) == (pem("leaf"), False)
    assert installed.server.verified == installed.server.active and not installed.server.edits
    assert {change.what for change in cluster.plan().changes} == {"start the server: it is not running"}

    cluster.carry_out(plan_stop("a", cluster.observe()))
    assert cluster.store["StatefulSet", "main"]["spec"]["replicas"] == 0
    (history,) = cluster.platform.history(plan.hosts[:1]).complete().values()
    assert [entry["outcome"] for entry in history] == ["done", "done"]

    cluster.carry_out(plan_destroy("a", installed.layout, cluster.observe(), purge=False))
    assert cluster.kinds() == {"Namespace", "ConfigMap"} and cluster.observe().state("a") == "destroyed"
    cluster.carry_out(plan_destroy("a", installed.layout, cluster.observe(), purge=True))
    assert "Namespace" not in cluster.kinds() and cluster.observe().tenants == []


def test_a_run_that_gives_way_leaves_the_lease_with_its_holder(cluster):
    plan = cluster.plan()
    with cluster.writer(plan) as writer:
        with pytest.raises(Refusal, match="holds the lease"), cluster.writer(plan):
            pass
        assert writer.record([Verdict(plan, "done")]) == {}


def test_what_goes_wrong_is_said_once_for_all_the_pods(cluster):
    plan = cluster.plan()
    changing.check_image.return_value = ["minio", "2025-01-20"]
    with cluster.writer(plan) as writer:
        (problem,) = writer.apply([(plan, plan.steps[0].orders)])["a"]
    assert problem.where == "a" and "known security holes" in problem.problem
