from dataclasses import asdict

import pytest

from orchestrator.model.orders import (
    Order,
)
from orchestrator.platforms.base import Edit
from orchestrator.platforms.hosts import as_json
from playbooks.module_utils.s3fleet_host import dispatch, lease, machine, manifest
from playbooks.module_utils.s3fleet_host.site import HostProblem, Site


@pytest.fixture
def site(tmp_path):
    site = Site("prod", str(tmp_path))
    assert acquire(site, "ann") is None
    return site


def acquire(site, who, dead=()):
    return lease.acquire(site, {"token": who, "holder": f"{who}@desk", "ttl": 1000}, list(dead))


def may_write(site, who, on=None):
    with lease.guarded(site, {"token": who, "machine": on or machine.identity()}):
        return True


def wait(monkeypatch, seconds):
    later = machine.since_boot() + seconds
    monkeypatch.setattr(machine, "since_boot", lambda: later)


def test_a_rival_learns_who_holds_it_and_cannot_write(site):
    assert acquire(site, "bob")["holder"] == "ann@desk"
    with pytest.raises(HostProblem, match="ann@desk took the lease"):
        may_write(site, "bob")
    assert may_write(site, "ann")


def test_each_write_renews_it(site, monkeypatch):
    for _ in range(3):
        wait(monkeypatch, 600)
        assert acquire(site, "bob")["holder"] == "ann@desk"
        may_write(site, "ann")


def test_a_lapsed_lease_serves_its_holder_until_it_is_taken(site, monkeypatch):
    wait(monkeypatch, 1001)
    assert lease.current(site) is None
    assert may_write(site, "ann")
    wait(monkeypatch, 1001)
    assert acquire(site, "bob") is None
    with pytest.raises(HostProblem, match="bob@desk took the lease"):
        may_write(site, "ann")


def test_a_dead_run_is_taken_over_and_its_late_release_frees_nothing(site):
    assert acquire(site, "bob", dead=["ann"]) is None
    lease.release(site, "ann")
    assert lease.current(site)["token"] == "bob"


def test_no_write_after_release(site):
    lease.release(site, "ann")
    with pytest.raises(HostProblem, match="this run lost the lease"):
        may_write(site, "ann")


def test_no_write_on_another_machine(site):
    with pytest.raises(HostProblem, match="not the machine that the plan was made for"):
        may_write(site, "ann", on="elsewhere")


def test_each_fleet_has_its_own(site):
    assert not lease.held_by_another_fleet(site)
    assert acquire(Site("prod-2", site.root), "bob") is None
    assert lease.held_by_another_fleet(site)
    assert may_write(site, "ann")


def test_an_order_needs_the_lease_the_machine_and_the_planned_revision(site):
    record = {"state": "stopped", "layout": {}, "user": "u", "ports": [], "directories": []}
    request = {"op": "apply", **asdict(site), "token": "ann", "machine": machine.identity(), "guard": ""}
    request["orders"] = {
        "stale": as_json(Order(), Edit(7, record)),
        "fresh": as_json(Order(), Edit(0, record)),
    }
    assert "took the lease" in dispatch.handle({**request, "token": "bob"})["error"]["problem"]
    assert "not the machine" in dispatch.handle({**request, "machine": "elsewhere"})["error"]["problem"]
    assert not site.fleets.exists()
    assert "another run changed" in dispatch.handle(request)["errors"]["stale"]["problem"]
    assert manifest.tenants(site) == ["fresh"]
