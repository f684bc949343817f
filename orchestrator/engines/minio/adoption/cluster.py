"""The nodes of a hand-installed MinIO together: whether they agree, and the pools that they make up."""

from collections.abc import Callable, Collection, Mapping

from orchestrator.engines.minio.adoption.node import COPY_INSTEAD, Format, Node
from orchestrator.engines.minio.endpoints import Drive
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.layout import Pool

_SHARED: dict[str, Callable[[Node], object]] = {
    "endpoints": lambda node: node.pools,
    "binary": lambda node: node.process.sha256,
    "unit name": lambda node: node.unit.name,
    "Unix user and groups": lambda node: (
        (node.process.user, node.process.group, node.unit.properties.get("SupplementaryGroups"))
    ),
    "root keys": lambda node: node.settings.root,
    "port": lambda node: node.settings.port,
    "console port": lambda node: node.settings.console and node.settings.console[1],
    "flags": lambda node: sorted(node.settings.flags),
    "use of TLS": lambda node: bool(node.settings.certificate),
}


def check_agreement(nodes: Mapping[str, Node]) -> None:
    (first, model), *others = nodes.items()
    problems = []
    for host, node in others:
        differing = [what for what, read in _SHARED.items() if read(node) != read(model)]
        differing += [
            name for name in sorted({*node.env, *model.env}) if node.env.get(name) != model.env.get(name)
        ]
        if differing:
            fix = "give every node the same settings and restart them; --hosts must match one deployment only"
            problem = f"it disagrees with {first} on: {', '.join(differing)}"
            problems.append(Problem(host, problem, fix, "adoption"))
    refuse_if(problems)


def names_in(node: Node) -> list[str]:
    return list(dict.fromkeys(drive.name for pool in node.pools for drive in pool if drive.name))


def match_hosts(names: list[str], own: Mapping[str, Collection[str]]) -> dict[str | None, str]:
    """The host behind each name in the endpoints. `own` has, by host, the names that resolve to it there."""
    if not names:
        if len(own) > 1:
            problem = f"{', '.join(own)} each run a standalone server"
            raise Refusal.at("--hosts", problem, "adopt each as a tenant of its own", "adoption")
        return {None: next(iter(own))}
    owners = {name: [host for host in own if name in own[host]] for name in names}
    faults = []
    for name, hosts in owners.items():
        if len(hosts) != 1:
            problem = f"the endpoint host {name} is {' and '.join(hosts) or 'none of ' + ', '.join(own)}"
            fix = "match every node of the deployment, each once; add any that the inventory lacks"
            faults.append(("--hosts", problem, fix))
    for host, its in own.items():
        if not its:
            faults.append((host, "none of its endpoints is on this host", "leave it out of --hosts"))
        elif len(its) > 1:
            faults.append((host, f"the endpoints call it {' and '.join(sorted(its))}", COPY_INSTEAD))
    refuse_if(Problem(*fault, "adoption") for fault in faults)
    return {name: hosts[0] for name, hosts in owners.items()}


def paths_on(host: str, node: Node, hosts: Mapping[str | None, str]) -> list[str]:
    return [drive.path for pool in node.pools for drive in pool if hosts[drive.name] == host]


def build_pools(
    node: Node, hosts: Mapping[str | None, str], formats: Mapping[str, Mapping[str, Format]]
) -> tuple[tuple[Pool, ...], str]:
    """The pools and the deployment's id. Each drive's own record must confirm its place in the order."""
    if len(hosts) == 1 and len(node.pools) > 1:
        problem = "it has several pools on one host, and a standalone tenant has one"
        raise Refusal.at(next(iter(hosts.values())), problem, COPY_INSTEAD, "adoption")
    first = node.pools[0][0]
    deployment = formats[hosts[first.name]][first.path].deployment_id

    def build(number: int, endpoints: tuple[Drive, ...], arguments: tuple[str, ...]) -> Pool:
        drives = [(hosts[drive.name], drive.path) for drive in endpoints]
        members, paths = (tuple(dict.fromkeys(column)) for column in zip(*drives, strict=True))
        places = {drive: place for place, drive in enumerate(Pool("", members, paths, 1).drives)}
        if sorted(drives) != sorted(places):
            problem = f"the hosts of its pool {number} do not all have the same data paths"
            raise Refusal.at(", ".join(members), problem, COPY_INSTEAD, "adoption")
        sets = formats[drives[0][0]][drives[0][1]].sets
        expected = [drive_id for drive_set in sets for drive_id in drive_set]
        for place, (host, path) in enumerate(drives):
            found = formats[host][path]
            in_place = len(expected) == len(drives) and found.drive_id == expected[place]
            if not in_place or (found.deployment_id, found.sets) != (deployment, sets):
                problem = "its format.json gives it another deployment or place than the endpoints do"
                fix = "mount each drive where it was formatted"
                raise Refusal.at(f"{host}: {path}", problem, fix, "adoption")
        order = tuple(places[drive] for drive in drives)
        return Pool(
            "main" if number == 1 else f"pool-{number}",
            members,
            paths,
            len(sets[0]),
            order=() if list(order) == sorted(order) else order,
            arguments=() if node.settings.from_file else arguments,
        )

    pairs = zip(node.pools, node.settings.pools, strict=True)
    return tuple(build(number, *pair) for number, pair in enumerate(pairs, 1)), deployment
