"""Sends each request where its host is: pods to their cluster, the rest on to the SSH transport."""

import socket
import threading
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from orchestrator.connectors.transport import HostError, Reply, Transport
from orchestrator.model import Json, cluster
from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.errors import Problem
from orchestrator.model.events import Reporter
from orchestrator.model.paths import TenantPaths
from orchestrator.platforms.kubernetes import changing, leasing, reading
from orchestrator.platforms.kubernetes.api import Api, ClusterError
from orchestrator.platforms.kubernetes.namespace import Namespace
from orchestrator.threads import in_parallel

Requests = Mapping[str, Json]


def _apply(space: Namespace, requests: Requests, accepts_holes: bool) -> Json:
    name = space.paths.tenant
    leasing.renew(space, next(iter(requests.values())))
    errors = {}
    try:
        orders = {host: request["orders"][name] for host, request in requests.items()}
        changing.Change(space, orders, accepts_holes).carry_out()
    except ClusterError as error:
        errors[name] = {"problem": error.problem, "fix": error.fix, "where": name}
    return {"revisions": {name: space.revision()}, "errors": errors}


def _record(space: Namespace, request: Json) -> Json:
    leasing.renew(space, request)
    for verdict in request["verified"].values():
        changing.mark_verified(space, verdict)
    space.add_history(request["history"])
    return {"revisions": {space.paths.tenant: space.revision()}, "errors": {}}


def _release(space: Namespace, request: Json) -> Json:
    try:
        leasing.renew(space, request)
        if request["prune"]:
            changing.remove_if_unused(space)
    finally:
        leasing.release(space, request["token"])
    return {}


_BY_POD = {"observe": reading.observe, "processes": reading.processes, "logs": reading.logs}
_ONCE: dict[str, Callable[[Namespace, Json], Json]] = {
    "lease": lambda space, _: {"holder": leasing.current(space)},
    "history": lambda space, _: {"entries": space.history()},
    "acquire": leasing.acquire,
    "renew": leasing.renew,
    "release": _release,
    "record": _record,
}


class ClusterChannel:
    def __init__(
        self,
        ssh: Transport,
        fleet: str,
        places: Mapping[str, ClusterPlace],
        accepting_holes: Collection[str],
        timeout: float,
        reporter: Reporter,
    ) -> None:
        self._ssh, self._fleet, self._places = ssh, fleet, places
        self._accepting_holes, self._timeout, self._reporter = accepting_holes, timeout, reporter
        self._apis: dict[tuple[str | None, str | None], Api] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for api in self._apis.values():
            api.close()

    def _is_pod(self, host: str) -> bool:
        return "/" in host and cluster.tenant_of(host) in self._places

    def _space(self, tenant: str) -> Namespace:
        place = self._places[tenant]
        with self._lock:
            if (key := (place.context, place.via)) not in self._apis:
                self._apis[key] = Api(
                    place.context, partial(self._ssh.dial, place.via) if place.via else None
                )
        tick = partial(self._reporter.tick, tenant=tenant)
        return Namespace(
            self._apis[key],
            place.namespace,
            TenantPaths(self._fleet, tenant),
            self._timeout,
            tick,
            place.identity,
        )

    def _perform(self, tenant: str, requests: Requests) -> Mapping[str, Reply]:
        space, request = self._space(tenant), next(iter(requests.values()))
        try:
            if request["op"] in _BY_POD:
                return _BY_POD[request["op"]](space, requests)
            if request["op"] == "apply":
                reply = _apply(space, requests, tenant in self._accepting_holes)
            else:
                reply = _ONCE[request["op"]](space, request)
        except ClusterError as error:
            return dict.fromkeys(requests, self._explained(tenant, error))
        # The pods share one reply, and what went wrong is to be said once.
        rest = {**reply, "errors": {}} if "errors" in reply else reply
        return {**dict.fromkeys(requests, rest), next(iter(requests)): reply}

    def _explained(self, tenant: str, error: ClusterError) -> HostError:
        via = self._places[tenant].via
        if via and error.kind == "unreachable":
            reply = self._ssh.call({via: {"op": "ping"}})[via]
            if isinstance(reply, HostError) and reply.kind in ("host-key", "unreachable"):
                return reply
        return HostError(
            error.kind,
            Problem(
                tenant, error.problem, error.fix, "unreachable" if error.kind == "unreachable" else "cluster"
            ),
        )

    def _split(
        self, requests: Requests, over_ssh: Callable[[Requests], Mapping[str, Reply]]
    ) -> dict[str, Reply]:
        groups: dict[str | None, dict[str, Json]] = {}
        for host, request in requests.items():
            groups.setdefault(cluster.tenant_of(host) if self._is_pod(host) else None, {})[host] = request
        on_hosts = groups.pop(None, {})
        replies = dict(over_ssh(on_hosts)) if on_hosts else {}
        for part in in_parallel(lambda tenant: self._perform(tenant or "", groups[tenant]), groups):
            replies.update(part)
        return replies

    def call(self, requests: Requests) -> dict[str, Reply]:
        return self._split(requests, self._ssh.call)

    def change(self, requests: Requests) -> dict[str, Reply]:
        return self._split(requests, self._ssh.change)

    def upload(self, host: str, request: Json, file: Path) -> Reply:
        return self._ssh.upload(host, request, file)

    def has_session(self, host: str) -> bool:
        return self._is_pod(host) or self._ssh.has_session(host)

    def behind_bastion(self, host: str) -> bool:
        if self._is_pod(host):
            return self._places[cluster.tenant_of(host)].via is not None
        return self._ssh.behind_bastion(host)

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        if not self._is_pod(host):
            return self._ssh.dial(host, address, port)
        space, pod = self._space(cluster.tenant_of(host)), cluster.pod_of(host)
        try:
            pod = reading.ready_pod(space) if pod == cluster.CLIENT_SERVICE else pod
        except ClusterError as error:
            raise ConnectionError(error.problem) from None
        return space.api.port_forward(space.name, pod, cluster.NODE_PORT)
