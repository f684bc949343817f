"""The trials that run as a lab's controller: `python -m bench.on_lab REQUEST` prints their figures."""

import json
import sys
import tempfile
from pathlib import Path

from bench import dead_host, delay, durability, lab, one_more, roll, storage
from bench.peer import Peer, PeerWithMitogen
from bench.rows import Trial
from bench.running import Figures, Invalid, Programs
from bench.sides import Floor, S3fleet, Side

_SIDES: dict[str, type[Side]] = {"s3fleet": S3fleet, "floor": Floor, "peer": Peer, "mitogen": PeerWithMitogen}


def _deploys(trial: Trial, programs: Programs, folder: Path, again: bool) -> Figures:
    figures = {}
    if trial.delay:
        delay.add(trial.delay)
        figures["round trip"] = delay.round_trips(lab.names(trial.hosts))
        if min(figures["round trip"]) < trial.delay:
            raise Invalid(f"a host is only {min(figures['round trip']):.1f} ms away")
    side = _SIDES[trial.kind](programs, folder, trial.hosts, trial.tenants)
    figures["first"] = [side.deploy(changes=True)]
    if again:
        figures["again"] = [side.deploy(changes=False)]
    return figures


def _plans(trial: Trial, programs: Programs, folder: Path, repeats: int) -> Figures:
    """A new tenant on each host. Plans write nothing, so they share the lab."""
    fleets = {}
    for count in (4, trial.hosts):
        (folder / str(count)).mkdir()
        fleet = fleets[f"{count} hosts"] = S3fleet(programs, folder / str(count), count, count)
        for tenant, host in zip(fleet.tenants.values(), fleet.hosts, strict=True):
            tenant.update(topology="standalone", hosts=host, drives="/data")
    figures: Figures = {name: [] for name in fleets}
    for _ in range(repeats):
        for name, fleet in fleets.items():
            seconds, tenants = fleet.run("plan")
            if not {change["host"] for t in tenants.values() for change in t["changes"]} >= set(fleet.hosts):
                raise Invalid("the plan leaves out a host")
            figures[name].append(seconds)
    return figures


def main() -> None:
    request = json.loads(sys.argv[1])
    trial, programs = Trial(**request["trial"]), Programs(**request["programs"])
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        try:
            if trial.kind == "plan":
                figures = _plans(trial, programs, Path(folder), request["repeats"])
            elif trial.kind == "dead-host":
                figures = dead_host.measure(programs, Path(folder), trial.hosts, request["repeats"])
            elif trial.kind == "one-more":
                figures = one_more.measure(programs, Path(folder), trial, request["repeats"])
            elif trial.kind == "durability":
                figures = durability.measure(programs, Path(folder), trial.hosts)
            elif trial.kind == "roll":
                figures = roll.measure(programs, Path(folder), trial.hosts, trial.objects)
            elif trial.kind == "storage":
                figures = storage.measure(programs, Path(folder))
            else:
                figures = _deploys(trial, programs, Path(folder), "again" in request["wanted"])
        except Invalid as error:
            sys.exit(str(error))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
