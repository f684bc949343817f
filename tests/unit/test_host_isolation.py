"""Tenants and fleets that share a host: damage, races, and the Python that starts them all."""

import inspect
import json
import re
import subprocess
import sys
from dataclasses import asdict

import pytest

from orchestrator.model.orders import (
    Directories,
    Objects,
    Order,
    Part,
)
from orchestrator.platforms.base import Edit
from orchestrator.platforms.hosts import as_json
from playbooks.module_utils.s3fleet_host import apply, dispatch, files, machine
from playbooks.module_utils.s3fleet_host.site import Site


class Run:
    """One fleet's command, as the host sees it."""

    def __init__(self, root, fleet):
        self.site = Site(fleet, str(root))

    def ask(self, op, **request):
        proof = {"token": self.site.fleet, "machine": machine.identity()}
        return dispatch.handle({"op": op, **asdict(self.site), **proof, **request})

    def acquire(self, **claims):
        lease = {"token": self.site.fleet, "holder": "ann", "ttl": 600}
        return self.ask("acquire", lease=lease, dead_tokens=[], claims=claims)

    def install(self, tenant, directory, port):
        layout = {"id": f"{self.site.fleet} {tenant}", "deployment_id": None}
        record = {"layout": layout, "user": "u", "ports": [port], "directories": [directory]}
        order = as_json(Order(Directories({directory: "main/1/1"})), Edit(0, record))
        return self.ask("apply", guard="print('guarded')", orders={tenant: order})

    def observe(self):
        return self.ask("observe", directories=[])


@pytest.fixture
def prod(tmp_path):
    run = Run(tmp_path, "prod")
    run.acquire()
    assert run.install("a", "/data/a", 9001)["errors"] == {}
    return run


@pytest.fixture
def rival(tmp_path):
    return Run(tmp_path, "rival")


@pytest.mark.parametrize(
    "damage", [None, {"services": 7}, {"services": {"server": {}}}, {"directories": [1]}, {"layout": []}]
)
def test_a_damaged_manifest_hides_no_other_tenant_or_fleet(prod, rival, damage):
    prod.install("b", "/data/b", 9002)
    path = prod.site.tenant("b") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage) if damage else "{")
    files.write_json(prod.site.tenant("b") / "server/1/generation.json", {"ports": [9002]})
    seen = prod.observe()
    assert (list(seen["tenants"]), list(seen["damaged"])) == (["a"], ["b"])
    seen = rival.observe()
    assert seen["damaged"] == {}
    assert [claim["ports"] for claim in seen["claims"]] == [[9001], [9002]]


def test_a_manifest_damaged_during_a_run_fails_only_its_tenant(prod):
    files.write(prod.site.tenant("b") / "manifest.json", "{", 0o600)
    order = as_json(Order(), Edit(2, {}))
    reply = prod.ask("apply", guard="", orders={"b": order, "a": order})
    assert list(reply["errors"]) == ["b"]
    verdict = {"revision": reply["revisions"]["a"], "record": {"directories": []}}
    reply = prod.ask("record", verified={"b": verdict, "a": verdict}, history=[])
    assert (list(reply["errors"]), list(reply["revisions"])) == (["b"], ["a"])
    assert "a" in prod.ask("processes", tenants=["a", "b"])["tenants"]


CLASHES = [("/data/a", 9002), ("/data/a/inner", 9002), ("/data", 9002), ("/data/other", 9001)]


@pytest.mark.parametrize(("directory", "port"), CLASHES)
def test_the_loser_of_a_race_leaves_nothing(prod, rival, directory, port):
    before = prod.observe()["claims"]
    wanted = {"directories": [directory], "ports": [port]}
    assert "tenant a of fleet prod" in rival.acquire(z=wanted)["taken"]["z"]["problem"]
    rival.acquire()  # as if its lease had lapsed while the winner was at work
    assert "tenant a of fleet prod" in rival.install("z", directory, port)["errors"]["z"]["problem"]
    assert prod.observe()["claims"] == before
    assert not rival.site.tenant("z").exists()


def test_a_lease_reserves_what_its_run_is_about_to_take(prod, rival):
    wanted = {"directories": ["/data/new"], "ports": [9005]}
    assert prod.acquire(new=wanted) == {"holder": None}
    assert "taken" in rival.acquire(z=wanted)
    prod.ask("release", prune=False)
    assert rival.acquire(z=wanted) == {"holder": None}


def test_a_plan_gives_way_to_a_tenant_that_another_checkout_has_added_since(prod):
    prod.install("theirs", "/data/theirs", 9002)
    lease = {"token": "prod", "holder": "ann", "ttl": 600}
    bid = {"lease": lease, "dead_tokens": [], "claims": {"ours": {"ports": [9002], "directories": []}}}
    assert "took port 9002" in prod.ask("acquire", **bid, known=[])["taken"]["ours"]["problem"]
    assert "taken" not in prod.ask("acquire", **bid, known=["theirs"])  # then the plan frees that port


def test_files_that_appear_after_the_plan_leave_no_claim(prod):
    files.write(prod.site.path("/data/b/theirs"), "", 0o600)
    assert "not this tenant's" in prod.install("b", "/data/b", 9002)["errors"]["b"]["problem"]
    assert not prod.site.tenant("b").exists()


def test_what_a_loser_left_under_an_earlier_release_blocks_nobody(prod, rival):
    won = json.loads((prod.site.tenant("a") / "manifest.json").read_text())
    lost = {**won, "fleet": "rival", "layout": {"id": "another"}}
    files.write_json(rival.site.tenant("a") / "manifest.json", lost)
    assert [claim["fleet"] for claim in prod.observe()["claims"] if claim["real_paths"]] == ["prod"]


def test_tenants_start_after_the_python_that_deployed_them_has_gone(tmp_path, monkeypatch):
    old = tmp_path / "it's python3.11"
    old.write_text("#!/bin/sh\necho old\n")
    old.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(old))
    run = Run(tmp_path, "prod")
    run.acquire()
    run.install("a", "/data/a", 9001)
    launcher = [run.site.python, "-IS", "-c", "import sys; print(sys.argv[1])", "two words"]
    assert subprocess.check_output(launcher, text=True) == "old\n"
    old.unlink()
    assert subprocess.check_output(launcher, text=True) == "two words\n"
    assert subprocess.check_output([run.site.guard], text=True) == "guarded\n"


def test_a_host_that_names_one_python_is_mended_by_any_order(prod):
    files.write(prod.site.guard, f"#!{sys.executable} -IS\n", 0o755)
    files.link(prod.site.python, sys.executable)
    assert not prod.observe()["has_guard"]
    prod.install("b", "/data/b", 9002)
    assert prod.observe()["has_guard"]


def test_the_host_has_a_handler_for_every_kind_that_it_can_be_sent():
    handled = set(re.findall(r'\("(\w+)", \w+\.', inspect.getsource(apply)))
    handled |= set(re.findall(r"^    (route)s.apply,$", inspect.getsource(apply), re.MULTILINE))
    assert handled == {kind.__name__.lower() for kind in Part.__subclasses__() if kind is not Objects}
