"""The `Platform` interface over each tenant's namespace, whose pods share one manifest and one lease."""

import json
import socket
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

from orchestrator.connectors.transport import HostError, Transport
from orchestrator.model import Json, cluster
from orchestrator.model.capabilities import KUBERNETES
from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.errors import Code, Problem, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.generation import Instance
from orchestrator.model.observation import HostFacts, Lease, Observation
from orchestrator.model.paths import SERVER, TenantPaths
from orchestrator.model.results import Change
from orchestrator.model.secrets import HeldSecrets, SecretPlaces
from orchestrator.model.spec import Spec
from orchestrator.planning.checks.hosts import Findings
from orchestrator.planning.generations import ENV, UNIT, Generations
from orchestrator.platforms.base import Answers, Bid, Deliveries, Log, Proof, Running, T, Verdicts, Written
from orchestrator.platforms.kubernetes import changing, leasing, reading
from orchestrator.platforms.kubernetes.api import Api, ClusterError
from orchestrator.platforms.kubernetes.namespace import Namespace
from orchestrator.platforms.kubernetes.planning import checks, drift, images, objects, workload
from orchestrator.resources import TEMPLATES
from orchestrator.spec.syntax import as_yaml
from orchestrator.threads import in_parallel

_UNCHECKED = "manifests.yml is for review: only `s3fleet deploy` checks its image for known security holes."


class Kubernetes:
    traits = KUBERNETES
    render = staticmethod(workload.render_pods)
    volume_faults = staticmethod(checks.claim_faults)

    def __init__(
        self,
        ssh: Transport,
        spec: Spec,
        places: Mapping[str, ClusterPlace],
        timeout: float,
        reporter: Reporter,
    ) -> None:
        self._ssh, self._spec, self._places = ssh, spec, places
        self._timeout, self._reporter = timeout, reporter
        self._apis: dict[tuple[str | None, str | None], Api] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for api in self._apis.values():
            api.close()

    def review(self, instance: Instance, generations: Generations) -> dict[str, str]:
        refuse_if(images.image_faults(instance.tenant, Observation()))
        self._reporter.warn(_UNCHECKED)
        return {
            "manifests.yml": tenant_manifests(instance, generations),
            # What a cluster admin applies, once for all tenants:
            "rbac.yml": (TEMPLATES / "kubernetes" / "rbac.yml").read_text(),
            "scale-policy.yml": _as_yaml(objects.scale_policy()),
        }

    def surroundings(self, instance: Instance, seen: Observation) -> list[tuple[Json, Change]]:
        wanted = [*objects.surroundings(instance), *objects.scale_policy()]
        return drift.outdated(wanted, seen.hosts[instance.layout.nodes[0]].objects)

    def preflight(self, spec: Spec, instances: Mapping[str, Instance], seen: Observation) -> Findings:
        """The scheduler checks the nodes."""
        found = Findings()
        for name, instance in instances.items():
            found.faults.add(name, images.image_faults(instance.tenant, seen))
            found.warnings += checks.cluster_warnings(instance, seen)
        return found

    def observe(self, directories: Mapping[str, Collection[str]]) -> Answers[HostFacts]:
        return self._each(
            directories, lambda space, pods: reading.observe(space, {p: directories[p] for p in pods})
        )

    def processes(self, tenant: str, hosts: Collection[str], since: float) -> Answers[Running]:
        return self._each(hosts, lambda space, pods: Answers(reading.processes(space, pods)))

    def logs(self, tenant: str, role: str, cursors: Mapping[str, str | None], lines: int) -> Answers[Log]:
        return self._each(
            cursors, lambda space, pods: Answers({p: reading.log(space, p, cursors[p], lines) for p in pods})
        )

    def history(self, hosts: Collection[str]) -> Answers[list[Json]]:
        return self._once(hosts, lambda space, _: space.history())

    def held_secrets(self, tenant: str, places: Mapping[str, SecretPlaces]) -> Answers[HeldSecrets]:
        return self._each(
            places,
            lambda space, pods: Answers({p: reading.held_secrets(space, places[p].generation) for p in pods}),
        )

    def lease(self, hosts: Collection[str]) -> Answers[Lease | None]:
        return self._once(hosts, lambda space, _: leasing.current(space))

    def acquire(self, bids: Mapping[str, Bid]) -> Answers[list[Problem]]:
        def take(space: Namespace, pods: list[str]) -> list[Problem]:
            holder = leasing.acquire(space, bids[pods[0]].lease, bids[pods[0]].dead_tokens)
            return [holder.in_the_way(pods[0])] if holder else []

        return self._once(bids, take)

    def renew(self, proof: Proof, hosts: Collection[str]) -> Answers[None]:
        return self._once(hosts, lambda space, _: leasing.renew(space, proof.token))

    def release(self, proof: Proof, hosts: Collection[str], prune: bool) -> Answers[None]:
        def leave(space: Namespace, _: object) -> None:
            try:
                leasing.renew(space, proof.token)
                if prune:
                    changing.remove_if_unused(space)
            finally:
                leasing.release(space, proof.token)

        return self._once(hosts, leave)

    def apply(self, proof: Proof, orders: Deliveries) -> Answers[Written]:
        def change(space: Namespace, pods: list[str]) -> Written:
            name, errors = space.paths.tenant, {}
            accepts_holes = name in self._spec.tenants and self._spec.tenants[name].accept_known_holes
            leasing.renew(space, proof.token)
            try:
                changing.Change(space, {pod: orders[pod][name] for pod in pods}, accepts_holes).carry_out()
            except ClusterError as error:
                errors[name] = Problem(name, error.problem, error.fix, "cluster")
            return Written({name: space.revision()}, errors)

        return self._once(orders, change)

    def record(self, proof: Proof, verdicts: Verdicts) -> Answers[Written]:
        def note(space: Namespace, pods: list[str]) -> Written:
            verified, entries = verdicts[pods[0]]
            leasing.renew(space, proof.token)
            for edit in verified.values():
                changing.mark_verified(space, edit)
            space.add_history(entries)
            return Written({space.paths.tenant: space.revision()}, {})

        return self._once(verdicts, note)

    def has_session(self, host: str) -> bool:
        return True

    def behind_bastion(self, host: str) -> bool:
        return self._places[cluster.tenant_of(host)].via is not None

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        space, pod = self._space(cluster.tenant_of(host)), cluster.pod_of(host)
        try:
            pod = reading.ready_pod(space) if pod == cluster.CLIENT_SERVICE else pod
        except ClusterError as error:
            raise ConnectionError(error.problem) from None
        return space.api.port_forward(space.name, pod, cluster.NODE_PORT)

    def _space(self, tenant: str) -> Namespace:
        place = self._places[tenant]
        with self._lock:
            if (key := (place.context, place.via)) not in self._apis:
                dial = partial(self._ssh.dial, place.via) if place.via else None
                self._apis[key] = Api(place.context, dial)
        paths, tick = TenantPaths(self._spec.name, tenant), partial(self._reporter.tick, tenant=tenant)
        return Namespace(self._apis[key], place.namespace, paths, self._timeout, tick, place.identity)

    def _each(self, hosts: Collection[str], work: Callable[[Namespace, list[str]], Answers[T]]) -> Answers[T]:
        groups: dict[str, list[str]] = {}
        for host in hosts:
            groups.setdefault(cluster.tenant_of(host), []).append(host)

        def attempt(tenant: str) -> Answers[T]:
            try:
                return work(self._space(tenant), groups[tenant])
            except ClusterError as error:
                return Answers({}, dict.fromkeys(groups[tenant], self._explained(tenant, error)))

        return Answers.joined(in_parallel(attempt, groups))

    def _once(self, hosts: Collection[str], work: Callable[[Namespace, list[str]], T]) -> Answers[T]:
        """The pods of a namespace all get the one reply."""
        return self._each(hosts, lambda space, pods: Answers(dict.fromkeys(pods, work(space, pods))))

    def _explained(self, tenant: str, error: ClusterError) -> HostError:
        via = self._places[tenant].via
        if via and error.kind == "unreachable":
            reply = self._ssh.call({via: {"op": "ping"}})[via]
            if isinstance(reply, HostError) and reply.kind in ("host-key", "unreachable"):
                return reply
        code: Code = "unreachable" if error.kind == "unreachable" else "cluster"
        return HostError(error.kind, Problem(tenant, error.problem, error.fix, code))


def _as_yaml(documents: Iterable[Json]) -> str:
    return as_yaml(documents, explicit_start=True, allow_unicode=True)


def _masked(secret: Json, shown: dict[str, str]) -> Json:
    return {key: value for key, value in secret.items() if key != "data"} | {"stringData": shown}


def tenant_manifests(instance: Instance, generations: Generations) -> str:
    paths, layout = instance.paths, instance.layout
    pair = dict.fromkeys(("tls.crt", "tls.key"), "<secret>")
    found = [*objects.surroundings(instance), _masked(workload.tls_secret(paths, layout, "", ""), pair)]
    for pool in layout.pools:
        generation = generations[pool.hosts[0], SERVER]
        assert generation.contents
        template, env = json.loads(generation.contents[UNIT]), json.loads(generation.contents[ENV])
        shown = {
            name: "<secret>" if "<secret " in generation.settings[name] else text
            for name, text in env.items()
        }
        secret = workload.generation_secret(paths, layout, generation.id, {})
        found.append(_masked(secret, {**shown, workload.TRUST: generation.trust}))
        found.append(workload.stateful_set(paths, layout, pool, template))
    found += filter(None, [workload.resource_quota(paths, layout, template)])
    return f"# {_UNCHECKED}\n{_as_yaml(found)}"
