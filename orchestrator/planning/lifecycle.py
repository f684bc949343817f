"""Plans for stopping and destroying a tenant, or a pool that it has retired."""

from dataclasses import replace

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.observation import Observation
from orchestrator.model.orders import Directories, Manifest, Order, Services
from orchestrator.model.plan import Plan, Record, Write
from orchestrator.model.results import Change
from orchestrator.planning.checks.drives import unusable
from orchestrator.planning.checks.tenants import old_unit_faults
from orchestrator.planning.publishing import withdrawn
from orchestrator.planning.records import record_for, standing_record


def require_state(
    name: str, observation: Observation, *allowed: str, in_maintenance_too: bool = False
) -> None:
    state = observation.state(name)
    if state not in allowed:
        remedy = {"stopped": f"start {name}", "purging": f"destroy {name} --purge-data"}
        fix = f"run `s3fleet {remedy.get(state or '', f'deploy -t {name}')}`"
        raise Refusal.at(name, f"it is {state or 'not deployed'}", fix, "wrong-state")
    if not in_maintenance_too and (out := sorted(observation.in_maintenance(name))):
        fix = f"first run `s3fleet maintenance {out[0]} --end`"
        raise Refusal.at(name, f"{out[0]} is in maintenance", fix, "wrong-state")


def require_settled(name: str, observation: Observation) -> None:
    """Until a change is finished, the servers may not have the pools that the manifests name."""
    if observation.pending(name):
        fix = f"run `s3fleet deploy -t {name}` first"
        raise Refusal.at(name, "a change to it was cut short", fix, "wrong-state")


def plan_stop(name: str, observation: Observation) -> Plan:
    orders, changes = {}, []
    for host, found in observation.members(name).items():
        running = found.anything_runs
        if found.state == "active" or running:
            orders[host] = Order(Services(stop=tuple(found.services)), Manifest(state="stopped"))
            changes.append(Change(host, "stop it, until `s3fleet start`", "downtime" if running else "none"))
    steps = (Write("stopping", orders),) if orders else ()
    return Plan(name, standing_record(name, observation), tuple(changes), steps, live=True)


def plan_destroy(name: str, layout: Layout, observation: Observation, purge: bool) -> Plan:
    """Hosts that the observation lacks are gone for good."""
    installed, gone = observation.installed(name), observation.missing(layout.hosts)
    record = standing_record(name, observation) if installed else Record(layout, 1, 1)
    refuse_if(old_unit_faults(name, observation) if purge else [])
    removals, purges, changes = {}, {}, []
    problems: list[Problem | None] = []
    for host in dict.fromkeys((*installed, *(node for node in layout.nodes if node not in gone))):
        found = installed.get(host)
        roles = tuple(found.services) if found else ()
        directories = dict.fromkeys((*(found.directories if found else ()), *layout.directories_on(host)))
        if found and (purge or roles or found.state not in ("destroyed", "purging")):
            note = bool(record.data_variables) and host in layout.nodes and not purge
            manifest = Manifest("purging" if purge else "destroyed", note=note)
            removals[host] = Order(Services(remove=roles), manifest)
            kept = f"; its data stays in {', '.join(directories)}" if directories and not purge else ""
            kept = "; its claims stay" if kept and not layout.platform.readable_drives else kept
            what = f"remove its services{kept}"
            changes.append(Change(host, what, "downtime" if found.anything_runs else "none"))
        if purge:
            seen = {path: observation.hosts[host].directories[path] for path in directories}
            problems += [unusable(f"{name} on {host}: {path}", drive) for path, drive in seen.items()]
            marked = tuple(
                path for path, drive in seen.items() if any(mark.id == layout.id for mark in drive.marks)
            )
            changes += [
                Change(host, f"delete {path} and every object in it", reversible=False) for path in marked
            ]
            if found or marked:
                purges[host] = Order(Directories(purge=marked), Manifest("purging", forget=True))
    if purge:
        key = ", its encryption key" if layout.encryption else ""
        changes.append(Change(None, f"delete its secrets{key} and its lock entry", reversible=False))
    refuse_if(filter(None, problems))
    # Every node stops before any data goes, so that none is left healing onto emptied drives.
    steps = [
        Write(title, orders) for title, orders in (("removing", removals), ("purging", purges)) if orders
    ]
    plan = Plan(name, record, tuple(changes), tuple(steps), live=True, unreached=frozenset(gone))
    return withdrawn(plan, observation.routes(name))


def plan_pool_purge(name: str, pool_name: str, observation: Observation) -> Plan:
    standing = standing_record(name, observation)
    pool = retired_pool(name, pool_name, standing.layout)
    require_settled(name, observation)
    layout = replace(
        standing.layout,
        retired_pools=tuple(other for other in standing.layout.retired_pools if other != pool),
        former_hosts=tuple(host for host in standing.layout.former_hosts if host not in pool.hosts),
    )
    purges, changes = {}, []
    problems: list[Problem | None] = []
    for host in (host for host in pool.hosts if host in observation.hosts):
        seen = {path: observation.hosts[host].directories[path] for path in pool.directories}
        problems += [unusable(f"{name} on {host}: {path}", drive) for path, drive in seen.items()]
        # By slot too: a live drive of this tenant may have been mounted in the retired one's place.
        marks = {path: (m.id, m.slot.rsplit("/", 2)[0]) for path, d in seen.items() for m in d.marks[:1]}
        marked = tuple(path for path, mark in marks.items() if mark == (layout.id, pool.name))
        changes += [Change(host, f"delete {path}, which is drained", reversible=False) for path in marked]
        found = observation.installed(name).get(host)
        if found and found.server and host not in layout.nodes:
            problem, fix = "its old server is still there", "run `s3fleet deploy` first"
            problems.append(Problem(f"{name} on {host}", problem, fix, "wrong-state"))
        if found or marked:
            leaves = host not in layout.hosts and not layout.directories_on(host)
            purges[host] = Order(Directories(purge=marked), Manifest(forget=leaves))
    refuse_if(filter(None, problems))
    changes.append(Change(None, f"forget pool {pool.name}", reversible=False))
    notes = Write("updating the manifests", dict.fromkeys(layout.hosts, Order(Manifest(note=True))))
    steps = (Write("purging", purges), notes) if purges else (notes,)
    record = record_for(name, layout, observation)
    return Plan(name, record, tuple(changes), steps, live=True)


def retired_pool(name: str, pool_name: str, layout: Layout) -> Pool:
    for pool in layout.retired_pools:
        if pool.name == pool_name:
            return pool
    if any(pool.name == pool_name for pool in layout.pools):
        fix = f"run `s3fleet drain {name} {pool_name}`, remove the pool from the spec, and deploy first"
        raise Refusal.at(name, f"pool {pool_name} is still part of it", fix, "wrong-state")
    retired = ", ".join(pool.name for pool in layout.retired_pools)
    raise Refusal.at(name, f"it has no retired pool {pool_name}", f"it has {retired or 'none'}", "not-found")
