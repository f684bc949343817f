"""The picture of a fleet, drawn from its status."""

from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.cli.views.status.page import page
from orchestrator.cli.views.status.terminal import draw
from orchestrator.model.errors import Problem
from orchestrator.model.health import Reading
from orchestrator.model.results import DriveStatus, NodeStatus, StatusResult, TenantStatus
from tests.unit.test_assessment import assessed

FOUR = ("/d1", "/d2", "/d3", "/d4")


def tenant(hosts, *layout, expires="2031-01-01T00:00:00Z", **situation):
    entry, _ = assessed(hosts, *layout, **situation)
    known = {"release": "2025-01-20T14-49-07Z", "endpoint": f"https://{hosts[0]}.example.com:9001"}
    return replace(entry, **known, certificate_expires=datetime.fromisoformat(expires))


def status_of(**tenants):
    return StatusResult(tenants, fleet="prod", checked_at=datetime(2030, 1, 1, tzinfo=UTC))


def mixed_fleet():
    nodes = ["node1", "node2", "node3", "node10"]
    fleet = status_of(
        acme=tenant(nodes[:1], ("/d1",), 0, expires="2030-01-06T00:00:00Z"),
        globex=tenant(nodes, FOUR, 4, dead=["node3"], gateway=Reading("read-write")),
        hooli=tenant(nodes, reported={"node2": "healing"}),
        initech=tenant(nodes[1:2], FOUR, 2, state="stopped"),
        new=TenantStatus(state="not-deployed"),
    )
    fleet.errors.append(
        Problem("globex on node3", "the server is not running", "see `s3fleet logs globex`", "unhealthy")
    )
    fleet.warnings.append("acme's certificate expires on 2030-01-06; `s3fleet deploy` renews it.")
    return fleet


def lines(fleet, width=80):
    return ["".join(text for text, _ in line) for line in draw(fleet, width)]


def test_the_picture():
    assert "\n".join(lines(mixed_fleet())) == (
        """\
TENANT   STATE         DRIVES  FREE     SIZE     SPARE  VERSION     CERT
acme     healthy       1/1     40 GiB   100 GiB  0/0    2025-01-20  5 d
globex   degraded      12/16   480 GiB  1.2 TiB  0/0    2025-01-20  365 d
hooli    degraded      3/4     80 GiB   200 GiB  0/1    2025-01-20  365 d
initech  stopped       -       80 GiB   200 GiB  -      2025-01-20  365 d
new      not-deployed  -       -        -        -      -           -

HOST    acme  globex          hooli  initech
node1   [#]   [####] gateway  [#]    .
node2   .     [####]          [~]    stopped
node3   .     [xxxx] down     [#]    .
node10  .     [####]          [#]    .

Drives: # ok, ~ healing, x offline.
Spare: how many more hosts may fail before writes/reads stop."""
    )


def test_a_wide_terminal_shows_endpoints():
    assert lines(mixed_fleet(), 120)[1].endswith("https://node1.example.com:9001")


def test_of_200_hosts_only_the_troubled_are_named():
    hosts = [f"node{number}" for number in range(1, 201)]
    drawn = lines(status_of(big=tenant(hosts, FOUR, 4, dead=["node7", "node150"])))
    assert drawn[3:7] == [
        "HOST                big",
        "node7, node150      [xxxx] down",
        "node1 and 197 more  [####]",
        "",
    ]


NAMES = st.text("abc-01", min_size=1, max_size=40)
STATES = st.sampled_from(["up", "down", "read-only", "unknown"])
DRIVES = st.lists(st.sampled_from(["ok", "healing", "offline", "unmounted", "unknown"]), max_size=20)
NODES = st.builds(
    lambda state, drives: NodeStatus(state, None, {n: DriveStatus(s) for n, s in enumerate(drives)}),
    STATES,
    DRIVES,
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(NAMES, st.dictionaries(NAMES, NODES, min_size=1, max_size=6), min_size=1, max_size=6))
def test_any_fleet_fits_80_ascii_columns_and_names_what_is_down(tenants):
    base = mixed_fleet().tenants["globex"]
    drawn = lines(status_of(**{name: replace(base, nodes=nodes) for name, nodes in tenants.items()}))
    assert all(len(line) <= 80 and line.isascii() for line in drawn)
    down = {host for nodes in tenants.values() for host, node in nodes.items() if node.state == "down"}
    assert {*tenants, *down} <= {word.rstrip(",") for line in drawn for word in line.split()}


def test_a_tenant_of_which_little_is_known_is_drawn_too():
    whole = mixed_fleet().tenants["globex"]
    bare = TenantStatus(state="unknown")
    for entry in (bare, *(replace(whole, **{name: value}) for name, value in vars(bare).items())):
        assert lines(status_of(pods=entry))[1].startswith("pods")
        assert b"pods" in page(status_of(pods=entry))
