"""Sends orders, binaries and records to hosts, keeping count of each manifest's revision."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.model import Json
from orchestrator.model.errors import Problem
from orchestrator.model.observation import Observation
from orchestrator.model.orders import Certificate, Manifest, Order, Services
from orchestrator.model.paths import TenantPaths
from orchestrator.model.plan import Plan, Record
from orchestrator.planning.render import format_file
from orchestrator.platforms import Platforms
from orchestrator.platforms.base import Answers, Edit, Written
from orchestrator.rollout.lease import Leases, operator
from orchestrator.threads import in_background, in_parallel

Problems = dict[str, list[Problem]]  # by tenant


@dataclass(frozen=True)
class Verdict:
    """How a tenant's change stands, for the history. With `verified`, the hosts mark it as good."""

    plan: Plan
    outcome: str
    verified: Record | None = None


class Writer:
    def __init__(
        self, platforms: Platforms, leases: Leases, observation: Observation, fleet: str, command: str
    ) -> None:
        self.platforms, self.leases = platforms, leases
        self._observation, self._fleet, self._command = observation, fleet, command
        self._revisions: dict[tuple[str, str], int] = {}
        self.refresh(observation)

    def refresh(self, observation: Observation) -> None:
        for facts in observation.hosts.values():
            for name, found in facts.manifests.items():
                self._revisions[facts.machine, name] = found.revision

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

        def send(key: tuple[str, str]) -> Problem | None:
            host, name, _ = wanted[key]
            return self.platforms.hosts.install(self.leases.proof, host, name, key[1], files[key[1]])

        hosts = {host for host, _, _ in wanted.values()}
        prepared = in_background(lambda: self.platforms.hosts.prepare_for_orders(hosts))
        problems: Problems = {}
        for (host, _, users), fault in zip(wanted.values(), in_parallel(send, wanted, forks), strict=True):
            if fault:
                _blame(problems, [plan.name for plan in users], host, fault)
        prepared.result()
        return problems

    def apply(self, work: list[tuple[Plan, Mapping[str, Order]]]) -> Problems:
        """Each host gets the orders of all its tenants at once."""
        due: dict[str, dict[str, tuple[Order, Edit]]] = {}
        for plan, orders in work:
            for host, order in orders.items():
                due.setdefault(host, {})[plan.name] = order, self._edit(plan, host, order)
        answers = self.platforms.each(due, lambda on, share: on.apply(self.leases.proof, share))
        return self._settle(answers, due)

    def record(self, verdicts: list[Verdict]) -> Problems:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        due: dict[str, tuple[dict[str, Edit], list[Json]]] = {}
        for verdict in verdicts:
            plan = verdict.plan
            entry = {
                "run": self.leases.proof.token,
                "time": now,
                "operator": operator(),
                "command": self._command,
                "tenant": plan.name,
                "changes": list(dict.fromkeys(change.what for change in plan.changes)),
                "outcome": verdict.outcome,
            }
            for host in plan.hosts:
                verified, history = due.setdefault(host, ({}, []))
                history.append(entry)
                if verdict.verified and host in verdict.verified.layout.hosts:
                    record = {**self._manifest(plan.name, host, verdict.verified), "state": "active"}
                    verified[plan.name] = Edit(self._revision(plan.name, host), record)
        answers = self.platforms.each(due, lambda on, share: on.record(self.leases.proof, share))
        tenants = {host: [entry["tenant"] for entry in history] for host, (_, history) in due.items()}
        return self._settle(answers, tenants)

    def _settle(self, answers: Answers[Written], tenants: Mapping[str, Iterable[str]]) -> Problems:
        problems: Problems = {}
        for host, problem in answers.problems.items():
            _blame(problems, tenants[host], host, problem)
        for host, written in answers.replies.items():
            self._revisions |= {(self._machine(host), name): n for name, n in written.revisions.items()}
            for name, problem in written.errors.items():
                _blame(problems, [name], host, problem)
        return problems

    def _revision(self, name: str, host: str) -> int:
        return self._revisions.get((self._machine(host), name), 0)

    def _manifest(self, name: str, host: str, record: Record) -> Json:
        origin = record.layout.origin
        return {
            **asdict(record),
            "host": host,
            "user": origin.account if origin else TenantPaths(self._fleet, name).user,
            "format_file": format_file(record.layout),
            "ports": sorted(record.layout.ports_on(host).values()),
            "directories": record.layout.directories_on(host),
        }

    def _edit(self, plan: Plan, host: str, order: Order) -> Edit:
        revision, asked = self._revision(plan.name, host), order[Manifest]
        activates, tls = order[Services].activate, order[Certificate].tls
        # Until a change takes effect, a manifest goes on describing what runs.
        record = (
            self._manifest(plan.name, host, plan.record) if activates or asked.note or not revision else {}
        )
        if activates:
            record.update(state="active", maintenance=False)
        elif not revision:
            del record["newest_release"]  # nothing has run yet
        if asked.state:
            record["state"] = asked.state
        elif activates or tls:
            record["pending"] = True
        if asked.maintenance is not None:
            record["maintenance"] = asked.maintenance
        if tls:
            record["trust"] = tls.trust
        return Edit(revision, record)


def _blame(problems: Problems, names: Iterable[str], host: str, problem: Problem) -> None:
    for name in names:
        found = problem if problem.where == name else replace(problem, where=f"{name} on {host}")
        problems[name] = list(dict.fromkeys((*problems.get(name, ()), found)))
