"""An adopted tenant's arguments, unit and plans."""

import json
from dataclasses import replace

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Origin
from orchestrator.model.observation import Installed, Observation
from orchestrator.model.orders import (
    Manifest,
    Order,
    Services,
    Takeover,
)
from orchestrator.model.plan import Heal, Record, Verify, Write
from orchestrator.model.secrets import Inheritance, ServerTls
from orchestrator.model.spec import EnvValue, SuppliedTls
from orchestrator.planning import goals, lifecycle, takeover
from orchestrator.planning.render import render_tenant
from tests.cases.world import World, pem

HOSTS = ("n1", "n2", "n3", "n4")
ELLIPSES = "https://old{1...4}:9000/d{1...2}"
BY_HOST = (0, 4, 1, 5, 2, 6, 3, 7)
LISTED = tuple(f"https://old{host}:9000/d{drive}" for host in "1234" for drive in "12")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    tenant = {"topology": "distributed", "hosts": list(HOSTS), "paths": ["/d1", "/d2"], "port": 9000}
    return World(tmp_path_factory.mktemp("spec"), {"a": tenant})


def adopted(world, release="2025-01-20", grown=False, renamed=False, inherited=None, origin=None, **pool):
    instance = world.instance("a", world.lay_out()["a"])
    build = replace(instance.builds["n1"], release=release)
    main = replace(instance.layout.pools[0], **{"arguments": (ELLIPSES,), **pool})
    extra = replace(main, name="extra", directories=("/d3", "/d4"), arguments=(), order=(), set_size=8)
    layout = replace(
        instance.layout,
        pools=(main, extra) if grown else (main,),
        origin=Origin(
            **{"unit": "minio.service", "user": "minio", "group": "disk"} | (origin or {}),
            sha256=build.sha256,
        ),
    )
    kept = Inheritance(
        **{"root": instance.secrets.root, "fingerprints": dict.fromkeys(HOSTS, "")} | (inherited or {})
    )
    secrets = replace(instance.secrets, inherited=kept)
    return replace(
        instance,
        tenant=takeover.inheriting(instance.tenant, secrets),
        layout=layout,
        secrets=secrets,
        builds=dict.fromkeys(HOSTS, build),
        addresses={host: f"old{host[1]}" for host in HOSTS} | ({"n4": "new"} if renamed else {}),
    )


def server(instance):
    return render_tenant(instance, pem("CA"))["n1", "server"]


@pytest.mark.parametrize(
    ("how", "ending"),
    [
        ({}, [ELLIPSES]),
        ({"release": "2022-01-01"}, [ELLIPSES]),
        ({"arguments": LISTED, "order": BY_HOST}, LISTED),
        (
            {"arguments": LISTED, "order": BY_HOST, "renamed": True},
            [u.replace("old4", "new") for u in LISTED],
        ),
        ({"release": "2022-01-01", "renamed": True}, ["https://old3:9000/d2", "https://new:9000/d2"]),
        ({"renamed": True}, ["config.yaml"]),
        ({"grown": True}, ["config.yaml"]),
        ({"arguments": ()}, ["config.yaml"]),
    ],
)
def test_the_arguments_keep_their_form_while_it_says_the_same(world, how, ending):
    generation = server(adopted(world, **how))
    assert " ".join(generation.command).endswith(" ".join(ending))
    assert generation.settings["MINIO_ERASURE_SET_DRIVE_COUNT"] == "8"


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"arguments": LISTED, "order": BY_HOST}, "only for a single pool"),
        ({"release": "2022-10-24"}, "once a pool's endpoints differ"),
        ({"release": "2023-01-01"}, "cannot read pools from a file"),
        ({"release": "2024-02-06", "set_size": 4}, "each pool's set size"),
    ],
)
def test_growth_that_would_reorder_or_regroup_drives_is_refused(world, how, said):
    with pytest.raises(Refusal, match=said):
        server(adopted(world, grown=True, **how))


def test_it_runs_as_it_did(world):
    origin = {"listen": {"n1": "fd00::1"}, "flags": ("--json",), "writable": ("/queue",), "any_region": True}
    inherited = {"env": {"MINIO_X": "HIDDEN"}, "trust": pem("LDAP")}
    generation = server(adopted(world, origin=origin | {"groups": ("ssl",)}, inherited=inherited))
    lines = {"User=minio", "Group=disk", "SupplementaryGroups=ssl", "ReadWritePaths=-/queue", "UMask=0022"}
    assert lines <= set(generation.shown["unit"].splitlines())
    assert "--json" in generation.command
    front = json.loads(generation.contents["caddy.json"])["apps"]["http"]["servers"]["s3"]
    assert front["listen"] == ["[fd00::1]:9000", "127.0.0.1:9000", "[::1]:9000"]  # as MinIO did
    assert "MINIO_SITE_REGION" not in generation.settings
    assert "HIDDEN" in generation.contents["env"] and "HIDDEN" not in repr(generation)
    assert generation.contents["certs/CAs/adopted.crt"] == pem("LDAP")


def test_the_spec_overrides_what_the_vault_keeps(world):
    instance = adopted(world, inherited={"env": {"A": "old"}, "tls": SuppliedTls("old", "old")})
    own = replace(instance.tenant, env={"A": EnvValue("new")}, tls=SuppliedTls("new", "new"))
    assert takeover.inheriting(own, instance.secrets) == own


def plan(world, instance):
    seen = world.observe()
    return takeover.plan_takeover(
        goals.from_spec(instance, seen, render_tenant, ServerTls("c", "k", pem("CA")), None), instance, seen
    )


@pytest.mark.parametrize(
    ("inherited", "said"),
    [
        ({}, ["clients must switch to HTTPS"]),
        ({"had_tls": True, "tls": SuppliedTls("c", "k")}, []),
        ({"had_tls": True, "tls_fault": "it expired"}, ["its certificate will be replaced (it expired)"]),
        (
            {"root": Keys("minioadmin", "minioadmin")},
            ["HTTPS", "default root credentials will be replaced", "service accounts"],
        ),
    ],
)
def test_the_plan_says_what_clients_will_notice(world, inherited, said):
    changes = [
        change.what for change in plan(world, adopted(world, inherited=inherited)).changes if not change.host
    ]
    assert all(words in what for words, what in zip(said, changes, strict=True))


def test_nothing_stops_until_every_node_is_staged(world):
    found = plan(world, adopted(world))
    staging, switch, _ = (step.orders for step in found.steps if isinstance(step, Write))
    assert found.disruption == "downtime"
    for before, then in ((staging[host], switch[host]) for host in HOSTS):
        assert before[Services].stage and not (before[Takeover].displace or before[Services].activate)
        assert then[Takeover].displace == "minio.service" and then[Services].restart


def test_the_takeover_is_recorded_between_the_proof_and_the_heal(world):
    *_, proof, record, heal = plan(world, adopted(world)).steps
    assert isinstance(proof, Verify) and isinstance(heal, Heal)
    assert record.orders == dict.fromkeys(HOSTS, Order(Takeover(done=True)))


def installed_on(world, hosts, layout, **facts):
    seen = world.observe().hosts
    return Observation({h: replace(seen[h], tenants={"a": Installed(h, 1, layout, **facts)}) for h in hosts})


def test_a_takeover_that_was_cut_short_can_be_given_back_and_not_stopped(world):
    layout = adopted(world).layout
    seen = installed_on(world, HOSTS[:3], layout)
    with pytest.raises(Refusal, match="takeover was cut short"):
        lifecycle.plan_stop("a", seen)
    found = takeover.plan_giving_back("a", Record(layout, 1, 1), seen)
    order = Order(Services(), Takeover(reinstate="minio.service"), Manifest(forget=True))
    assert found.steps[0].orders == dict.fromkeys(HOSTS[:3], order)
    assert found.hosts == HOSTS[:3]


def test_data_is_not_purged_under_the_old_unit(world):
    layout = adopted(world, origin={"pending": False}).layout
    assert lifecycle.plan_destroy("a", layout, installed_on(world, HOSTS, layout), purge=True).steps
    back = installed_on(world, HOSTS, layout, old_unit_back=True)
    assert lifecycle.plan_destroy("a", layout, back, purge=False).steps
    with pytest.raises(Refusal, match="running or enabled again"):
        lifecycle.plan_destroy("a", layout, back, purge=True)


def test_binary_and_pools_wait_for_the_takeover(world):
    instance = adopted(world)
    assert takeover.early_edits(instance, instance.layout) == []
    held = replace(instance.layout, origin=replace(instance.layout.origin, sha256="another"))
    assert len(takeover.early_edits(adopted(world, grown=True), held)) == 2
