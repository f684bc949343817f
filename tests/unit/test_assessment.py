"""A tenant's state: observations and readings in, verdict out."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.errors import Problem
from orchestrator.model.health import DriveReport, Reading, ServerReport
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.observation import Directory, HostFacts, Installed, Observation, Service
from orchestrator.model.wording import merged
from orchestrator.planning.assessment import assess

GIB = 2**30


def assessed(
    hosts="abcd",
    drives=("/d1",),
    parity=2,
    *,
    service="read-write",
    dead="",
    unreachable="",
    no_ssh="",
    reported=(),
    unmounted="",
    emptied="",
    gateway=None,
    state="active",
    device=None,
    deployment="x",
    on_b=(),
    write_fault=None,
):
    """`dead` hosts run no server; `unreachable` ones answer nothing; `no_ssh` ones answer only S3."""
    pool = Pool("main", tuple(hosts), drives, min(len(hosts) * len(drives), 16))
    gateways = (hosts[0],) if gateway else ()
    layout = Layout("id", "minio", "distributed", (pool,), parity, gateways=gateways, deployment_id="x")
    silent = {*dead, *unreachable}
    report = ServerReport(
        tuple(
            DriveReport(f"{host}.test", path, "offline" if host in silent else dict(reported).get(host, "ok"))
            for host in hosts
            for path in drives
        ),
        deployment_id=deployment,
    )
    facts, readings = {}, {}
    for host in hosts:
        services = {"server": Service("g", pid=0 if host in dead else 1), "gateway": Service("g", pid=2)}
        directory = Directory("", "", empty=host in emptied, total_bytes=100 * GIB, free_bytes=40 * GIB)
        directory = replace(directory, missing_mount="/d1" if host in unmounted else None)
        directory = replace(directory, **dict(on_b if host == "b" else ()))
        directories = {path: replace(directory, real_path=path, device=device or path) for path in drives}
        tenants = {"t": Installed(host, 1, layout, state=state, services=services)}
        if host not in {*unreachable, *no_ssh}:
            facts[host] = HostFacts(host, "x86_64", 1, 1, 1, 1, directories=directories, tenants=tenants)
        answer = Reading(service, None if service == "offline" else report, write_fault=write_fault)
        readings[host, "server"] = Reading(fault="connection refused") if host in silent else answer
    if gateway:
        readings[hosts[0], "gateway"] = gateway
    addresses = {host: f"{host}.TEST" for host in hosts}  # URLs come back in lower case
    return assess("t", layout, Observation(facts), addresses, readings if state == "active" else {})


# The situation; then the state, the hosts to spare for writes and reads, and what is reported.
CASES = {
    "whole": ({}, "healthy", (1, 2), []),
    "3 of 4": ({"dead": "d"}, "degraded", (0, 1), ["t on d: the server is not running"]),
    "2 of 4": (
        {"dead": "cd", "service": "read-only"},
        "read-only",
        (0, 0),
        ["t on a, b: the server lacks the quorum to write", "t on c, d: the server is not running"],
    ),
    "1 of 4, whose port answers": (
        {"dead": "bcd", "service": "offline"},
        "down",
        (0, 0),
        ["t on a: the server lacks the quorum to serve", "t on b, c, d: the server is not running"],
    ),
    "its only drive was emptied": (
        {"hosts": "a", "parity": 0, "emptied": "a", "service": "offline"},
        "down",
        (0, 0),
        ["t on a: the server cannot serve, and its data is gone from /d1"],
    ),
    "a host is gone": ({"unreachable": "d"}, "degraded", (0, 1), ["t on d: drive /d1 is offline"]),
    "all hosts are gone": ({"unreachable": "abcd"}, "unknown", (0, 0), []),
    "only SSH is gone": ({"no_ssh": "d"}, "degraded", (1, 2), []),
    "healing": ({"reported": {"b": "healing"}}, "degraded", (0, 1), ["t on b: drive /d1 is healing"]),
    "unmounted": ({"unmounted": "b"}, "degraded", (0, 1), ["t on b: drive /d1 is unmounted"]),
    "one drive is full": (
        {"on_b": {"free_bytes": GIB // 2}},
        "degraded",
        (0, 2),
        ["t on b: drive /d1 is full: 512 MiB of 100 GiB is free"],
    ),
    "one drive has no inodes left, and writes fail": (
        {"on_b": {"free_inodes": 3}, "write_fault": "HTTP 507"},
        "read-only",
        (0, 2),
        [
            "t on a, b, c, d: the server takes no writes: HTTP 507",
            "t on b: drive /d1 is full: it has room for 3 more files",
        ],
    ),
    "remounted read-only": (
        {"on_b": {"read_only": True}},
        "degraded",
        (0, 2),
        ["t on b: drive /d1 is read-only"],
    ),
    "the gateway fails": (
        {"gateway": Reading(fault="timed out")},
        "degraded",
        (1, 2),
        ["t on a: the gateway does not answer as it should: timed out"],
    ),
    "formatted anew": (
        {"deployment": "y"},
        "down",
        (1, 2),
        ["t on a: it serves a new, empty deployment: the drives that held its data are gone"],
    ),
    "stopped": ({"state": "stopped", "dead": "abcd"}, "stopped", (0, 0), []),
    "destroyed": ({"state": "destroyed", "dead": "abcd"}, "not-deployed", (0, 0), []),
}


@pytest.mark.parametrize(("situation", "state", "spare", "said"), CASES.values(), ids=CASES)
def test_states(situation, state, spare, said):
    entry, faults = assessed(**situation)
    assert entry.state == state
    assert (entry.spare_hosts.writes, entry.spare_hosts.reads) == spare
    assert [f"{fault.where}: {fault.problem}" for fault in faults] == said


def test_a_drive_that_is_nearly_full_is_a_warning():
    entry, faults = assessed(on_b={"free_bytes": 3 * GIB})
    assert (entry.state, faults) == ("healthy", [])
    assert entry.warnings == ["t's drive /d1 on b is nearly full: 3 GiB of 100 GiB is free."]


@pytest.mark.parametrize(("device", "usable", "free"), [(None, 400, 160), ("shared", 200, 80)])
def test_capacity_is_after_parity_and_counts_a_filesystem_once(device, usable, free):
    entry, _ = assessed(drives=("/d1", "/d2"), parity=4, device=device)
    assert (entry.usable_bytes, entry.free_bytes) == (usable * GIB, free * GIB)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.fixed_dictionaries({key: st.sets(st.sampled_from("abcd")) for key in ("dead", "unmounted")}))
def test_any_fault_is_unhealthy_and_explained(situation):
    entry, faults = assessed(**situation)
    assert (entry.state != "healthy") == bool(faults) == any(situation.values())


def test_only_identical_problems_merge():
    problems = [Problem(f"t on n{number}", "down", "look", "unhealthy") for number in range(200)]
    problems += [
        Problem("u on n1", "down", "look", "unhealthy"),
        Problem("t on n1", "full", "look", "unhealthy"),
    ]
    problems += [Problem(host, "no SSH", "look", "unhealthy") for host in "aba"]
    assert [problem.where for problem in merged(problems)] == [
        "t on n0, n1, n2, n3, n4, n5, n6, n7 and 192 more",
        "u on n1",
        "t on n1",
        "a, b",
    ]
