"""Which specs leave clients and servers agreeing on the bucket that a request names."""

from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest

from orchestrator.commands import validate_and_render
from orchestrator.commands.adopt.command import KeptTls, check_addressing
from orchestrator.engines import ENGINES
from orchestrator.model.errors import Refusal, refuse_if
from orchestrator.model.layout import Origin
from orchestrator.model.secrets import Inheritance
from orchestrator.model.spec import SuppliedTls
from orchestrator.phases.certificates import choose_tls
from orchestrator.planning.goals import going_back
from orchestrator.run import open_run
from orchestrator.spec.load import load_spec
from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import dns_names, issue
from tests.cases.world import FOUR, World
from tests.driver import Project
from tests.lab.kube_project import cloud

NOW = datetime.now(UTC)
SECRETS = new_secrets("test", "a", NOW)
HOSTS = "n1 ansible_host=192.0.2.1\nn2 ansible_host=n2.example.com\n"
D = "s3.example.com"
PAIR, OTHER = [D, f"*.{D}"], ["s3.example.org", "*.s3.example.org"]


def certificate(*names):
    leaf = issue(SECRETS.authority, SECRETS.server_key, ["192.0.2.1", *names], NOW)
    return SuppliedTls(leaf, SECRETS.server_key, SECRETS.authority.certificate)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared, so that the inventory is read once for each set of hosts."""
    made = tmp_path_factory.mktemp("domains")
    (made / "hosts.ini").write_text(HOSTS)
    return made


def offline_run(file):
    with open_run(load_spec(file, isolating=True), Mock(), forks=1, timeout=1) as run:
        return run


def draft_layouts(run):
    layouts, faults = validate_and_render.draft_layouts(run, ())
    refuse_if(faults.problems)
    return layouts


@pytest.fixture
def open_fleet(folder, monkeypatch):
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "correct horse")

    def opened(names=None, supplied=None, **keys):
        tenant = (
            keys if "kubernetes" in keys else {"topology": "standalone", "hosts": "n1", "drives": "/d"} | keys
        )
        if names:
            tenant["tls"] = {"names": names}
        if supplied:
            tenant["tls"] = {part: f"{part}.pem" for part in ("cert", "key", "ca")}
            for part, text in vars(certificate(*supplied)).items():
                (folder / f"{part}.pem").write_text(text)
        Project(folder, inventory="hosts.ini", tenants={"a": tenant})
        return offline_run(folder / "fleet.yml")

    return opened


@pytest.mark.parametrize(
    "keys",
    [
        {"names": PAIR, "domain": D},
        {"names": PAIR, "domain": "None"},
        {"names": [f"*.{D}", "example.com"]},
        {"supplied": PAIR, "domain": "S3.Example.com."},
        {"supplied": PAIR + OTHER, "domain": "none"},
        {"supplied": ["*.example.com", f"*.{D}"], "domain": D},
        {"supplied": ["example.com", "*.example.com", *PAIR], "domain": D},
        {"supplied": ["example.com", "*.example.com", *OTHER], "domain": OTHER[0], "hosts": "n2"},
        {"names": PAIR + OTHER, "env": {"MINIO_DOMAIN": f"{D},{OTHER[0]}"}},
        {"names": OTHER, "domain": D, "env": {"MINIO_DOMAIN": OTHER[0]}},
        {"names": [f"console.{D}"], "env": {"MINIO_DOMAIN": D}},
        {"supplied": [D], "env": {"MINIO_DOMAIN": D}},
        {"names": [f"www.site.{D}", f"*.logs.{D}"], "domain": D, "buckets": {"www.site": {}}},
        {"hosts": "n2", "domain": "n2.example.com"},
        cloud(),
    ],
    ids=str,
)
def test_accepted(open_fleet, keys):
    assert list(draft_layouts(open_fleet(**keys))) == ["a"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"names": PAIR}, f"add `domain: {D}` to serve those names, or `domain: none`"),
        ({"names": PAIR, "engine": "garage"}, f"add `domain: {D}`"),
        (cloud(names=PAIR), f"add `domain: {D}`"),
        ({"supplied": PAIR}, f"add `domain: {D}`"),
        ({"supplied": ["example.com", "*.example.com", f"*.{D}"]}, f"add `domain: {D}`"),
        ({"hosts": "n2", "names": ["*.n2.example.com"]}, "covers both n2.example.com and"),
        ({"names": OTHER, "domain": D}, "remove *.s3.example.org; MinIO can also serve it"),
        (
            {"supplied": PAIR + OTHER, "env": {"MINIO_DOMAIN": D}},
            "use a certificate without *.s3.example.org",
        ),
        ({"supplied": [D], "domain": D}, f"the certificate lacks *.{D}"),
        ({"supplied": ["*.example.com"], "domain": D}, f"the certificate lacks *.{D}"),
        ({"hosts": "n2", "domain": "example.com"}, "as the bucket `n2`"),
        (
            {"hosts": "n2", "env": {"MINIO_DOMAIN": "example.com"}},
            "env.MINIO_DOMAIN: n2.example.com is under",
        ),
        ({"gateway": {"hosts": "n2"}, "domain": "example.com"}, "set s3fleet_address for n2"),
        (cloud(domain="cluster.local"), "choose a domain with no host under it"),
        ({"names": [f"api.{D}"], "domain": D}, "as the bucket `api`"),
        ({"domain": "none", "env": {"MINIO_DOMAIN": D}}, "remove one of the two"),
        ({"domain": D, "env": {"MINIO_DOMAIN": "example.com"}}, "overlaps example.com"),
        *(
            ({"domain": bad}, "is not a domain")
            for bad in (f"*.{D}", f"https://{D}", "lan", "192.0.2.1", True)
        ),
        ({"domain": [D]}, "expected one value"),
    ],
    ids=str,
)
def test_refused(open_fleet, keys, says):
    with pytest.raises(Refusal) as refusal:
        draft_layouts(open_fleet(**keys))
    assert says in str(refusal.value) and len(refusal.value.problems) == 1


@pytest.mark.parametrize("keys", [{}, cloud()], ids=["hosts", "kubernetes"])
def test_a_generated_certificate_covers_the_domain(open_fleet, keys):
    fleet = open_fleet(**keys, domain=D)
    layout, nothing = draft_layouts(fleet)["a"], Mock(members=lambda _: {})
    tls, _ = choose_tls(fleet, fleet.project.spec.tenants["a"], layout, SECRETS, nothing)
    assert set(PAIR) <= set(dns_names(tls.certificate))


def test_clients_outside_a_cluster_are_not_sent_to_a_bucket_s_name(open_fleet):
    keys = cloud(domain=D, names=[f"a.b.{D}"], buckets={"a.b": {}}, port=443)
    keys["kubernetes"]["service"] = "LoadBalancer"
    assert draft_layouts(open_fleet(**keys))["a"].cluster.public_url == f"https://{D}:443"


def test_an_adopted_certificate_needs_the_same_decision(open_fleet):
    fleet, kept = open_fleet(), certificate(*PAIR)
    tenant, layout = fleet.project.spec.tenants["a"], draft_layouts(fleet)["a"]
    assert f"`domain: {D}`" in check_addressing(fleet, tenant, layout, KeptTls(kept))[0].fix
    served = open_fleet(env={"MINIO_DOMAIN": D}).project.spec.tenants["a"]
    assert check_addressing(fleet, served, layout, KeptTls(kept)) == []

    fleet.project.lock["a"] = replace(layout, origin=Origin("minio.service", "minio", "minio", ""))
    fleet.project.vault.save("a", replace(SECRETS, inherited=Inheritance(SECRETS.root, tls=kept)))
    with pytest.raises(Refusal, match="covers both"):
        draft_layouts(fleet)


def test_the_plan_names_the_change_and_rollback_does_not_undo_half_of_it(tmp_path):
    world = World(tmp_path, {"a": FOUR})
    world.deploy()
    world.edit({"a": {"domain": D}})
    plan = world.deploy()["a"]
    assert plan.disruption == "downtime" and any(f"domain set to {D}" in each.what for each in plan.changes)
    with pytest.raises(Refusal, match="would go on covering"):
        going_back("a", world.observe())


def test_moving_the_domain_out_of_env_restarts_nothing(tmp_path):
    world = World(tmp_path, {"a": {**FOUR, "env": {"MINIO_DOMAIN": D}}})
    world.deploy()
    world.edit({"a": {"domain": D, "env": {}}})
    assert world.plan()["a"].disruption == "none"


def test_distributed_garage_takes_a_domain_node_by_node(tmp_path, monkeypatch):
    monkeypatch.setattr(
        ENGINES["garage"], "build_fault", lambda build: None
    )  # the world's builds are MinIO's
    world = World(tmp_path, {"a": {**FOUR, "engine": "garage"}})
    world.deploy()
    world.edit({"a": {"domain": D}})
    assert world.plan()["a"].disruption == "rolling"


def test_tenants_may_share_a_default_domain_or_decline_it(tmp_path):
    defaults = {"topology": "standalone", "drives": "/d", "domain": D}
    Project(
        tmp_path, defaults=defaults, tenants={"a": {}, "b": {"engine": "garage"}, "c": {"domain": "none"}}
    )
    fleet = offline_run(tmp_path / "fleet.yml")
    assert [fleet.project.spec.tenants[name].domains for name in draft_layouts(fleet)] == [(D,), (D,), ()]
