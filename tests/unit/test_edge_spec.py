"""The keys of the edge, as people write them and as they get them wrong."""

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.spec.load import load_spec
from tests.cases.world import ONE, World

EDGE = "edge: {hosts: e, domain: s3.example.com}"


def load(folder, keys, top=EDGE):
    tenant = f"{{topology: standalone, hosts: n, drives: /data, {keys}}}"
    (folder / "fleet.yml").write_text(f"version: 1\nname: p\ninventory: h\n{top}\ntenants:\n  a: {tenant}\n")
    return load_spec(folder / "fleet.yml").tenants["a"]


@pytest.mark.parametrize(
    ("written", "access"),
    [("true", "suspended"), ("Yes", "suspended"), ("off", "open"), ("", "open"), ("Read_Only", "read-only")],
)
def test_suspended_is_a_switch_or_read_only(tmp_path, written, access):
    assert load(tmp_path, f"publish: true, suspended: {written}").access == access


def test_origins_are_kept_as_browsers_send_them(tmp_path):
    written = '["HTTPS://App.Example.com:443/", "http://localhost:3000", "*", "https://app.example.com"]'
    tenant = load(tmp_path, f"publish: true, buckets: {{site: {{cors: {written}}}}}")
    assert tenant.buckets["site"].cors == ("https://app.example.com", "http://localhost:3000", "*")


def test_nothing_is_published_or_audited_unless_it_says_so(tmp_path):
    tenant = load(tmp_path, "port: 9000", f"{EDGE}\ndefaults: {{audit: true}}")
    assert (tenant.publish, tenant.audit) == (False, False)


@pytest.mark.parametrize(
    ("keys", "top", "where", "words"),
    [
        ("publish: true", "", "tenants.a.publish", "no edge"),
        ("suspended: true", EDGE, "tenants.a.suspended", "only at the edge"),
        ("publish: false, suspended: read-only", EDGE, "tenants.a.suspended", "only at the edge"),
        ("publish: true, suspended: maybe", EDGE, "tenants.a.suspended", "is not known"),
        ("audit: true", EDGE, "tenants.a.audit", "not published"),
        ("buckets: {site: {cors: '*'}}", EDGE, "site.cors", "not published"),
        ("publish: true, buckets: {site: {cors: example.com}}", EDGE, "site.cors", "not an origin"),
        ("publish: true, buckets: {site: {cors: 'https://{env.X}'}}", EDGE, "site.cors", "not an origin"),
        ("publish: true", "edge: {hosts: e, domain: '*.s3.example.com'}", "edge.domain", "not a domain"),
        ("publish: true", "edge: {hosts: e}", "edge.domain", "missing"),
        (
            "publish: true",
            "edge: {hosts: e, domain: a.b, tls: {acme: {email: me}}}",
            "acme.email",
            "not an email",
        ),
        (
            "port: 1",
            "edge: {hosts: e, domain: a.b, tls: {acme: {email: a@b.c, directory: 'http://x'}}}",
            "directory",
            "https",
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, top, where, words):
    with pytest.raises(Refusal) as caught:
        load(tmp_path, keys, top)
    (problem,) = caught.value.problems
    assert where in problem.where and words in problem.problem


def test_servers_learn_their_public_name_with_as_few_restarts_as_can_be(tmp_path):
    world = World(tmp_path, {"old": ONE})
    world.deploy()
    world.settings["edge"] = {"hosts": "edge", "domain": "s3.example.com"}
    world.edit({"new": ONE})
    assert world.deploy()["old"].changes == ()
    world.edit({"old": {"publish": True}, "new": {"publish": True}})
    plans = world.deploy()
    assert (plans["old"].disruption, plans["new"].changes) == ("downtime", ())
    del world.settings["edge"]
    world.edit({"old": {"publish": None}, "new": {"publish": None}})
    assert [plan.changes for plan in world.plan().values()] == [(), ()]


@pytest.mark.parametrize(
    ("engine", "domain", "why"), [("garage", "own.test", "only one"), ("minio", "example.com", "overlap")]
)
def test_a_domain_that_cannot_stand_beside_the_public_name_is_refused(tmp_path, engine, domain, why):
    world = World(tmp_path)
    world.settings["edge"] = {"hosts": "edge", "domain": "s3.example.com"}
    world.edit({"a": {**ONE, "engine": engine, "domain": domain}})
    assert world.lay_out()["a"].public_name is None
    world.edit({"a": {"publish": True}})
    with pytest.raises(Refusal, match=why):
        world.lay_out()
