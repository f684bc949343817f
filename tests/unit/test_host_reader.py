"""What a host answers a reader, and what the controller makes of an answer that lacks a tenant."""

import json
from dataclasses import replace

import pytest

from orchestrator.model.layout import Layout, Pool
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.phases.read_access import _with_every_drive
from orchestrator.planning.assessment import assess
from orchestrator.state.lock_file import Lock
from playbooks.module_utils.s3fleet_host import dispatch, files, reader, sharing
from tests.unit.test_host_isolation import prod

__all__ = ["prod"]
KEY = "ssh-ed25519 AAAA"


@pytest.fixture
def ask(prod):
    files.write(sharing.home(prod.site) / "readers/finance", KEY, 0o600)
    files.write_json(sharing.home(prod.site) / "config.json", {"settings": [], "health": {}})
    return lambda **request: reader.answer(
        prod.site, files.digest(KEY), json.dumps({"request": request}).encode()
    )


def test_no_other_operation_of_the_host_code_is_answered(ask):
    every = {*dispatch._OPERATIONS, *dispatch._other_operations(), "install"}
    refused = {
        op for op in every if ask(op=op).get("error", {}).get("problem") == "a reader may not ask that"
    }
    assert every - refused == {"observe", "metered", "certificates"}


def test_an_answer_has_only_listed_fields_and_ends_with_the_grant(prod, ask):
    path = prod.site.tenant("a") / "manifest.json"
    saved = files.read_json(path)
    files.write_json(path, {**saved, "later": "hush", "layout": {**saved["layout"], "binary": "hush"}})
    reply = ask(op="observe", directories=["/etc"], fleet="other", root="/")
    assert list(reply["tenants"]) == ["a"] and list(reply["directories"]) == ["/data/a"]
    assert "hush" in json.dumps(prod.observe()) and "hush" not in json.dumps(reply)
    (sharing.home(prod.site) / "readers/finance").unlink()
    assert "revoked" in ask(op="observe")["error"]["problem"]


def test_a_node_that_has_lost_its_manifest_is_reported_as_not_installed():
    layout = Layout("id", "minio", "standalone", (Pool("main", ("n1",), ("/data/a",), 1),), 0, {"s3": 9001})
    layout = replace(layout, deployment_id="served")
    seen = Observation({"n1": _with_every_drive("n1", HostFacts("m", "x86_64"), Lock({"a": layout}))})
    entry, faults = assess("a", layout, seen, {}, {})
    assert (entry.state, [each.problem for each in faults]) == ("down", ["the server is not installed"])
