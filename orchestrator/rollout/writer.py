"""Sends orders, binaries and records to hosts, keeping count of each manifest's revision."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.engines import engine_named
from orchestrator.model import Json
from orchestrator.model.errors import Problem
from orchestrator.model.observation import Observation
from orchestrator.model.paths import TenantPaths
from orchestrator.model.plan import Order, Plan, Record
from orchestrator.platforms.hosts import Answers, Hosts
from orchestrator.resources import host_program
from orchestrator.rollout.lease import Leases, operator
from orchestrator.threads import in_parallel

Problems = dict[str, list[Problem]]  # by tenant


@dataclass(frozen=True)
class Verdict:
    """How a tenant's change stands, for the history. With `verified`, the hosts mark it as good."""

    plan: Plan
    outcome: str
    verified: Record | None = None


class Writer:
    def __init__(
        self, hosts: Hosts, leases: Leases, observation: Observation, fleet: str, command: str
    ) -> None:
        self.hosts, self.leases = hosts, leases
        self._observation, self._fleet, self._command = observation, fleet, command
        self._revisions: dict[tuple[str, str], int] = {}
        self.refresh(observation)

    def refresh(self, observation: Observation) -> None:
        for facts in observation.hosts.values():
            self._revisions.update(
                {(facts.machine, name): found.revision for name, found in facts.tenants.items()}
            )

    def _machine(self, host: str) -> str:
        """A manifest belongs to a machine, or to a namespace: pods share one."""
        return self._observation.hosts[host].machine

    def upload(self, plans: list[Plan], files: Mapping[str, Path], forks: int) -> Problems:
        wanted: dict[tuple[str, str], tuple[str, str, list[Plan]]] = {}
        for plan in plans:
            for host, builds in plan.uploads.items():
                for name, build in builds.items():
                    key = self._machine(host), build.sha256  # once, if it has two names
                    wanted.setdefault(key, (host, name, []))[2].append(plan)

        def send(key: tuple[str, str]) -> Answers:
            host, name, _ = wanted[key]
            request = {**self.leases.proof(host), "sha256": key[1], "name": name}
            return self.hosts.upload(host, request, files[key[1]])

        problems: Problems = {}
        for (*_, users), answers in zip(wanted.values(), in_parallel(send, wanted, forks), strict=True):
            for plan in users if answers.problems else ():
                found = (replace(p, where=f"{plan.name} on {host}") for host, p in answers.problems.items())
                problems[plan.name] = list(dict.fromkeys((*problems.get(plan.name, ()), *found)))
        return problems

    def apply(self, work: list[tuple[Plan, Mapping[str, Order]]]) -> Problems:
        """One call through Ansible, in which each host gets the orders of all its tenants at once."""
        guard = host_program("start_guard.py")
        requests: dict[str, Json] = {}
        for plan, orders in work:
            for host, order in orders.items():
                request = requests.setdefault(host, {**self.leases.proof(host), "guard": guard, "orders": {}})
                request["orders"][plan.name] = self._order(plan, host, order)
        return self._settle(self.hosts.change(requests), {h: r["orders"] for h, r in requests.items()})

    def record(self, verdicts: list[Verdict]) -> Problems:
        if not verdicts:
            return {}
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        requests: dict[str, Json] = {}
        for verdict in verdicts:
            plan = verdict.plan
            entry = {
                "run": self.leases.token,
                "time": now,
                "operator": operator(),
                "command": self._command,
                "tenant": plan.name,
                "changes": list(dict.fromkeys(change.what for change in plan.changes)),
                "outcome": verdict.outcome,
            }
            for host in plan.hosts:
                request = requests.setdefault(
                    host, {**self.leases.proof(host), "verified": {}, "history": []}
                )
                request["history"].append(entry)
                if verdict.verified and host in verdict.verified.layout.hosts:
                    request["verified"][plan.name] = {
                        "revision": self._revisions.get((self._machine(host), plan.name), 0),
                        "record": {**self._manifest(plan.name, host, verdict.verified), "state": "active"},
                    }
        tenants = {
            host: [entry["tenant"] for entry in request["history"]] for host, request in requests.items()
        }
        return self._settle(self.hosts.ask("record", requests), tenants)

    def _settle(self, answers: Answers, tenants: Mapping[str, Json | list[str]]) -> Problems:
        problems: Problems = {}
        for host, problem in answers.problems.items():
            for name in tenants[host]:
                where = name if problem.where == name else f"{name} on {host}"
                problems.setdefault(name, []).append(
                    Problem(where, problem.problem, problem.fix, problem.code)
                )
        for host, reply in answers.replies.items():
            self._revisions.update(
                {(self._machine(host), name): revision for name, revision in reply["revisions"].items()}
            )
            for name, error in reply["errors"].items():
                problems.setdefault(name, []).append(
                    Problem(**{"where": f"{name} on {host}", **error}, code="host-failed")
                )
        return problems

    def _manifest(self, name: str, host: str, record: Record) -> Json:
        origin = record.layout.origin
        return {
            **asdict(record),
            "host": host,
            "user": origin.account if origin else TenantPaths(self._fleet, name).user,
            "format_file": engine_named(record.layout.engine).format_file,
            "ports": sorted(record.layout.ports_on(host).values()),
            "directories": record.layout.directories_on(host),
        }

    def _order(self, plan: Plan, host: str, order: Order) -> Json:
        revision = self._revisions.get((self._machine(host), plan.name), 0)
        # Until a change takes effect, a manifest goes on describing what runs.
        record = (
            self._manifest(plan.name, host, plan.record)
            if order.activate or order.note or not revision
            else {}
        )
        if order.activate:
            record.update(state="active", maintenance=False)
        elif not revision:
            del record["newest_release"]  # nothing has run yet
        if order.state:
            record["state"] = order.state
        elif order.activate or order.tls:
            record["pending"] = True
        if order.maintenance is not None:
            record["maintenance"] = order.maintenance
        if order.tls:
            record["trust"] = order.tls.trust
        return {**asdict(order), "revision": revision, "record": record}
