"""Where tenants run: hosts, or Kubernetes. base.py has the interface, and this chooses between them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from orchestrator.model.cluster import is_pod
from orchestrator.model.errors import Faults, Problem, Refusal, collecting, refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.inventory import Inventory
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.spec import Spec
from orchestrator.planning.checks.hosts import Findings
from orchestrator.planning.layout.lay_out import lay_out
from orchestrator.platforms.base import Answers, Platform, T
from orchestrator.platforms.hosts import Hosts
from orchestrator.platforms.kubernetes.planning.layout import lay_out_clusters
from orchestrator.threads import in_parallel

Request = TypeVar("Request")


@dataclass(frozen=True)
class Platforms:
    hosts: Hosts
    kubernetes: Platform | None = None
    in_clusters: Collection[str] = ()  # its tenants

    def of(self, layout: Layout) -> Platform:
        return self.kubernetes if self.kubernetes and layout.cluster else self.hosts

    def holding(self, host: str) -> Platform:
        return self.kubernetes if self.kubernetes and is_pod(host, self.in_clusters) else self.hosts

    def preflight(self, spec: Spec, instances: Mapping[str, Instance], seen: Observation) -> Findings:
        found = Findings()
        for platform in filter(None, (self.kubernetes, self.hosts)):
            its = {name: each for name, each in instances.items() if self.of(each.layout) is platform}
            own = platform.preflight(spec, its, seen)
            found = Findings(Faults(found.faults | own.faults), found.warnings + own.warnings)
        return found

    def each(
        self, requests: Mapping[str, Request], ask: Callable[[Platform, dict[str, Request]], Answers[T]]
    ) -> Answers[T]:
        """Gives each platform the requests for its own hosts, so that tenants share a trip."""
        shares: dict[Platform, dict[str, Request]] = {}
        for host, request in requests.items():
            shares.setdefault(self.holding(host), {})[host] = request
        return Answers.joined(in_parallel(lambda share: ask(*share), shares.items()))


def lay_out_fleet(
    spec: Spec,
    inventory: Inventory,
    locked: Mapping[str, Layout],
    held: Mapping[str, Layout | None],
    seen: Observation | None = None,
    faults: Faults | None = None,
) -> dict[str, Layout]:
    """Of the tenants in `held`, which has what each one's data depends on. Reaches no host.

    With `faults`, a tenant whose own file stands in the way is noted there and left out.
    """
    while True:
        try:
            return _lay_out(spec, inventory, locked, held, seen, faults)
        except Refusal as refusal:
            blamed = spec.in_own_files(refusal.problems)
            if faults is None or blamed.keys().isdisjoint(held):
                raise
            for name, problems in blamed.items():
                faults.add(name, problems)
            held = {name: layout for name, layout in held.items() if name not in blamed}


def _lay_out(
    spec: Spec,
    inventory: Inventory,
    locked: Mapping[str, Layout],
    held: Mapping[str, Layout | None],
    seen: Observation | None,
    faults: Faults | None,
) -> dict[str, Layout]:
    layouts, problems = dict[str, Layout](), list[Problem]()
    with collecting(problems):
        layouts = lay_out(spec, held, inventory, locked, seen, held, faults)
    with collecting(problems):
        for name, layout in lay_out_clusters(spec, inventory, {**locked, **layouts}, held).items():
            identity = seen.hosts[layout.nodes[0]].cluster if seen else None
            place = layout.cluster and replace(layout.cluster, identity=identity)
            layouts[name] = replace(layout, cluster=place)
    refuse_if(problems)
    return dict(sorted(layouts.items()))
