"""A host that fails between the plan and its first write stops only its own tenants."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from orchestrator.commands.deploy import Deploy
from orchestrator.model.events import Reporter
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Write
from orchestrator.phases import carry_out as applying
from orchestrator.phases.plan import Plans
from orchestrator.platforms import Platforms
from orchestrator.platforms.hosts import Hosts
from orchestrator.project import Project
from orchestrator.rollout.steps import Job
from tests.cases.world import ONE, World

NO_SPACE = {"error": {"problem": "No space left on device", "fix": "repair that"}}


class FullRoot:
    """A transport to hosts of which n1 fails one kind of request."""

    def __init__(self, failing):
        self.failing, self.has_binary, self.installed = failing, set(), {}

    def _answer(self, host, request):
        if (host, request["op"]) == ("n1", self.failing):
            return NO_SPACE
        if request["op"] == "install":
            self.has_binary.add(host)
        self.installed.update(dict.fromkeys(request.get("orders", ()), host in self.has_binary))
        return {"holder": None, "revisions": {}, "errors": {}}

    def call(self, requests):
        return {host: self._answer(host, request) for host, request in requests.items()}

    change = call

    def upload(self, host, request, file):
        return self._answer(host, request)

    def has_session(self, host):
        return True


def roll_out(tmp_path, monkeypatch, failing, live, free_on_n1):
    world = World(tmp_path, {"a": {**ONE, "hosts": "n1"}, "b": {**ONE, "hosts": "n2"}})
    jobs = {
        name: Job(replace(plan, live=live, steps=[s for s in plan.steps if isinstance(s, Write)]))
        for name, plan in world.plan([]).items()
    }
    builds = (build for p in jobs.values() for each in p.plan.uploads.values() for build in each.values())
    binaries = {build.sha256: Path("binary") for build in builds}
    transport, before = FullRoot(failing), Observation(dict(world.hosts))
    after = Observation({**before.hosts, "n1": replace(before.hosts["n1"], system_free_bytes=free_on_n1)})
    monkeypatch.setattr(applying, "observe", lambda *_: after)
    monkeypatch.setattr(applying, "_fetch_binaries", lambda *_: binaries)
    connections = Mock(platforms=Platforms(Hosts(transport, "prod", "")), forks=2)
    run = Mock(project=Project(world.spec, None), connections=connections, reporter=Reporter())
    result = applying.carry_out(run, Deploy(), Plans(before, jobs))
    assert [problem.where for problem in run.reporter.errors] == ["a on n1"]
    return {name: entry.result for name, entry in result.tenants.items()}, transport.installed


@pytest.mark.parametrize("live", [False, True], ids=["in one batch", "after it as the canary"])
@pytest.mark.parametrize("failing", ["acquire", "record", "install", "apply"])
def test_a_tenant_on_a_healthy_host_is_installed_with_its_binary(tmp_path, monkeypatch, failing, live):
    results, installed = roll_out(tmp_path, monkeypatch, failing, live, free_on_n1=0)
    assert results == {"a": "failed", "b": "done"}
    assert installed == {"b": True}


def test_a_canary_that_fails_with_room_to_spare_still_stops_the_rollout(tmp_path, monkeypatch):
    results, _ = roll_out(tmp_path, monkeypatch, "apply", True, free_on_n1=2**30)
    assert results == {"a": "failed", "b": "not-attempted"}


def test_only_a_tenant_on_other_machines_is_proved_during_a_rollout(tmp_path):
    world = World(
        tmp_path,
        {name: {**ONE, "hosts": host} for name, host in zip("abcd", ["n1", "n1", "n2", "n3"], strict=True)},
    )
    plans = world.plan([])
    world.set_host("n3", machine=world.hosts["n1"].machine)  # one machine under two names
    seen = Observation(dict(world.hosts))
    assert [name for name in "bcd" if applying.is_apart(plans[name].record.layout, [plans["a"]], seen)] == [
        "c"
    ]
