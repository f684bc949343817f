"""Runs the YAML cases in this folder. Each is a name, with:

tenants   the spec's tenants; `one` or `four` under `like` stands for the usual keys
given     what has happened since, in order; see `happen`
run       `deploy` (the default), or a verb, a tenant and its arguments, such as `stop a` or `begin a n2`

and what must follow:

changes   all of them, as "tenant hosts disruption[ irreversible]: how the text begins"
steps     all of them, for tenant `a`
uploads   the programs that each host is sent, for tenant `a`
layouts   values in each tenant's layout
warnings  words among the warnings
refused   words in the refusal

A deploy that is not refused is then carried out, and must leave nothing to do.
"""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from pydantic import TypeAdapter

from orchestrator.model.errors import Refusal
from orchestrator.model.observation import Directory, HostFacts, Installed, Service
from orchestrator.model.orders import (
    Certificate,
    Directories,
    Manifest,
    Services,
    Volumes,
)
from orchestrator.model.plan import AwaitRefill, Gate, Heal, SetGatewayTraffic, Verify
from tests.cases.world import FOUR, ONE, World, blank_host

EXPECTATIONS = {"changes", "steps", "uploads", "layouts", "warnings", "refused"}
VERBS = {"claim": Directories, "stage": Services, "tls": Certificate}
VERBS |= dict.fromkeys(("restart", "reload", "stop", "remove"), Services)
VERBS |= {"purge": Directories, "forget": Manifest, "note": Manifest, "provide": Volumes, "rework": Volumes}
CASES = {
    f"{path.stem}: {name}": case
    for path in sorted(Path(__file__).parent.glob("*.yml"))
    if path.name != "requests.yml"  # those are the checker's; see tests/unit/test_checker.py
    for name, case in yaml.safe_load(path.read_bytes()).items()
}


def expanded(tenants):
    usual = {"one": ONE, "four": FOUR, None: {}}
    return {
        name: keys and {**usual[keys.get("like")], **keys, "like": None} for name, keys in tenants.items()
    }


def typed(shape, values):
    return {key: TypeAdapter(shape.__annotations__[key]).validate_python(v) for key, v in values.items()}


def plans_for(world, command):
    verb, *names = command.split()
    return world.plan(names) if verb == "deploy" else {names[0]: world.command(verb, *names)}


def happen(world, event):
    """A command that ran, or `{"kind arguments": values}`."""
    if event == "lock":
        world.lock.update(world.lay_out())
        return
    if event == "lose the lock":
        world.lock.clear()
        return
    if event == "deployed by version 1":
        for each in ({"versions": {"s3fleet": 1}}, "deploy", {"versions": {"s3fleet": 2}}):
            happen(world, each)
        return
    if event == "lose the identities":
        world.deployed.clear()
        return
    if isinstance(event, str):
        for plan in plans_for(world, event).values():
            world.carry_out(plan)
        return
    ((key, values),) = event.items()
    match key.split():
        case ["edit"]:
            world.edit(expanded(values))
        case ["settings" | "versions" | "addresses" | "unreachable" | "drained" | "starting" as kind]:
            getattr(world, kind).update(values)
            world.edit({})
        case ["lost", host]:
            lost = {
                build.sha256 for g in world.running("a").values() for build in [getattr(g, values)] if build
            }
            world.set_host(host, binaries=world.hosts[host].binaries - lost)
        case ["gone"]:
            world.gone = values
        case ["swapped"]:
            one, other = values
            world.hosts[one], world.hosts[other] = world.hosts[other], world.hosts[one]
        case ["reinstalled"]:
            world.hosts |= {host: blank_host(f"new {host}") for host in values}
        case ["back"]:
            world.unreachable -= set(values)
        case ["blank"]:
            for host, path in map(str.split, values):
                world.set_drive(host, path, exists=False, empty=True, mark=None, deployment_id=None)
        case ["killed", *command]:
            world.carry_out(plans_for(world, " ".join(command) or "deploy")["a"], **values)
        case ["host", host]:
            world.set_host(host, **typed(HostFacts, values))
        case ["drive", host, path]:
            world.set_drive(host, path, **typed(Directory, values))
        case ["volume", host, path]:
            world.set_drive(host, path, volume=replace(world.hosts[host].directories[path].volume, **values))
        case ["manifest", host]:
            world.set_installed(host, "a", **typed(Installed, values))
        case ["server" | "gateway" as role, hosts]:
            for host in hosts.split(","):
                world.set_service(host, "a", role, **typed(Service, values))
        case _:
            raise ValueError(f"unknown event: {key}")


def change_lines(plans):
    hosts = {}
    for name, plan in plans.items():
        for change in plan.changes:
            cost = change.disruption + ("" if change.reversible else " irreversible")
            hosts.setdefault((name, f"{cost}: {change.what}"), []).append(change.host or "-")
    return [f"{name} {','.join(where)} {text}" for (name, text), where in hosts.items()]


def step_line(step):
    match step:
        case Gate():
            return f"gate {step.node}"
        case AwaitRefill():
            return f"{'mend' if step.mend else 'await'} {'+'.join(step.nodes)}"
        case Heal():
            return "mend"
        case Verify():
            return "prove" if step.final else "verify"
        case SetGatewayTraffic():
            return "hold" if step.hold else f"drain {step.drain[0]}" if step.drain else "release"
    doing = {
        verb: [host for host, order in step.orders.items() if getattr(order[kind], verb)]
        for verb, kind in VERBS.items()
    }
    services = {host: order[Services] for host, order in step.orders.items()}
    doing["activate"] = [h for h, s in services.items() if set(s.activate) - {*s.restart, *s.reload}]
    return "; ".join(f"{verb} {'+'.join(hosts)}" for verb, hosts in doing.items() if hosts) or "touch"


def layout_values(layout):
    pools = {pool.name: list(pool.hosts) for pool in layout.pools}
    past = {"retired": [pool.name for pool in layout.retired_pools], "former": list(layout.former_hosts)}
    return {
        **layout.ports,
        **past,
        "nodes": list(layout.nodes),
        "pools": list(pools),
        "parity": layout.parity,
    }


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(case, tmp_path):
    assert case.keys() & EXPECTATIONS and case.keys() <= EXPECTATIONS | {"tenants", "given", "run"}
    world, command = World(tmp_path, expanded(case["tenants"])), case.get("run", "deploy")
    for event in case.get("given", ()):
        happen(world, event)
    if "refused" in case:
        with pytest.raises(Refusal) as refusal:
            plans_for(world, command)
        for words in case["refused"]:
            assert words in str(refusal.value)
        return

    plans = plans_for(world, command)
    if "changes" in case:
        found, wanted = change_lines(plans), case["changes"]
        begun = [next((start for start in wanted if line.startswith(start)), line) for line in found]
        assert begun == wanted
    if "steps" in case:
        assert ", ".join(map(step_line, plans["a"].steps)) == case["steps"]
    if "uploads" in case:
        assert {host: sorted(programs) for host, programs in plans["a"].uploads.items()} == case["uploads"]
    for name, wanted in case.get("layouts", {}).items():
        found = layout_values(plans[name].record.layout)
        assert {key: found.get(key) for key in wanted} == wanted
    for words in case.get("warnings", ()):
        assert words in "\n".join(world.warnings)
    for plan in plans.values():
        world.carry_out(plan)
    if command.startswith("deploy"):
        assert change_lines(plans_for(world, command)) == []
