"""Carries out the orders for a tenant's pods. Every step is safe to repeat."""

import json
import secrets
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict

from orchestrator.model import Json, cluster
from orchestrator.model.generation import Generation
from orchestrator.model.orders import Certificate, Directories, Manifest, Objects, Order, Services
from orchestrator.model.paths import SERVER
from orchestrator.planning.generations import ENV, UNIT
from orchestrator.platforms.base import Edit
from orchestrator.platforms.kubernetes.api import ClusterError
from orchestrator.platforms.kubernetes.namespace import MANIFEST, SERVICE_KINDS, Namespace, layout_in
from orchestrator.platforms.kubernetes.planning import drift, images, pod_state, workload
from orchestrator.platforms.kubernetes.planning import manifest as manifests
from orchestrator.platforms.kubernetes.planning.facts import RECORD
from orchestrator.platforms.kubernetes.planning.objects import title
from orchestrator.platforms.kubernetes.trial_pods import check_image, check_room, clear_trials
from orchestrator.platforms.kubernetes.waiting import await_pods, delete_claims, until


def _put(space: Namespace, wanted: Json) -> None:
    live = space.api.apply(wanted)
    if drift.edited_fields(wanted, live):
        space.api.merge(drift.with_removals(wanted, live))


class Change:
    """A pool shares one template, so activating a pod's generation does it for all their next starts."""

    def __init__(self, space: Namespace, work: Mapping[str, tuple[Order, Edit]], accepts_holes: bool) -> None:
        self.space, self.accepts_holes = space, accepts_holes
        self.orders = {host: order for host, (order, _) in work.items()}
        self.services = {host: order[Services] for host, order in self.orders.items()}
        self.edits = [edit for _, edit in work.values()]
        self.manifest = space.planned_manifest(self.edits[0].revision)
        self.before = space.snapshot("Pod", "Secret", "ResourceQuota")
        self.records = dict(self.before.records)

    def carry_out(self) -> None:
        active = {
            cluster.pool_of(h): part.activate[SERVER] for h, part in self.services.items() if part.activate
        }
        staged = {each.id: each for part in self.services.values() for each in part.stage.values()}
        self._run_trials(staged, active)
        if not self.manifest["revision"]:
            self.space.save_manifest(self.manifest)  # first, so that it accounts for all that follows
        self._prepare(staged)
        for pool, generation in active.items():
            manifests.activate(self.manifest, pool, generation, self._record(generation)["build"]["image"])
        self.space.save_manifest(self.manifest)
        self._activate(active)
        if active:
            self._retire_pools()
        self._restart()
        self._reload()
        if any(part.stop for part in self.services.values()):
            current = {pool: ids["active"] for pool, ids in self.manifest["pools"].items()}
            self._activate(current, stopped=True)
            self._await_stop()
        # Without a state, these concern a retired pool, whose StatefulSet went as the rest were activated.
        whole = any(order[Manifest].state for order in self.orders.values())
        if whole and any(part.remove for part in self.services.values()):
            self._remove()
        if whole and any(order[Manifest].forget for order in self.orders.values()):
            self._purge(lambda _: True)
            self.space.api.delete("ConfigMap", self.space.name, MANIFEST)
        elif named := {
            cluster.claim_name(host, path) for host, o in self.orders.items() for path in o[Directories].purge
        }:
            self._purge(named.__contains__)

    def _run_trials(self, staged: Mapping[str, Generation], active: Mapping[str, str]) -> None:
        """Before the manifest is saved: what fails here can simply be corrected in the spec."""
        known = {pool.name for pool in self.before.layout.pools} if self.before.layout else set()
        restarts = any(part.restart for part in self.services.values())
        if restarts and not self.manifest.get("pending"):  # so, once for each change
            self._check_tags(set(active.values()))
        for edit in self.edits:
            manifests.note(self.manifest, edit.record)
        for name, generation in staged.items():
            record = self.records[name] = asdict(generation)
            record["template"] = json.loads(record.pop("contents")[UNIT])
            self._check_image(self.records[name])
        if new := {pool: self._record(name) for pool, name in active.items() if pool not in known}:
            check_room(self.space, layout_in(self.manifest), new)

    def _record(self, generation: str) -> Json:
        if generation not in self.records:
            problem = f"Secret {workload.secret_name(generation)} is missing"
            raise ClusterError(problem, "run `s3fleet deploy`")
        return self.records[generation]

    def _prepare(self, staged: Mapping[str, Generation]) -> None:
        space, layout = self.space, layout_in(self.manifest)
        for wanted in (each for order in self.orders.values() for each in order[Objects].apply):
            _put(space, wanted)
        for name, generation in staged.items():
            assert generation.contents
            env = json.loads(generation.contents[ENV])
            hidden = [variable for variable in env if "<secret " in generation.settings[variable]]
            values = {
                RECORD: json.dumps(self.records[name]),
                "secret.names": " ".join(hidden),
                workload.TRUST: generation.contents[workload.TRUST],
            }
            if name not in self.before.records:
                space.api.apply(workload.generation_secret(space.paths, layout, name, env | values))
        if pair := next(filter(None, (order[Certificate].tls for order in self.orders.values())), None):
            space.api.apply(workload.tls_secret(space.paths, layout, pair.certificate, pair.key))

    def _check_tags(self, generations: set[str]) -> None:
        """A pod that restarts under a tag that has moved would be refused by its peers, for good."""
        pods = (found for name, found in self.before.objects.items() if name.startswith("Pod "))
        running = [pod for pod in pods if pod_state.process_id(pod)]
        in_use = {each["image"] for pod in running for each in pod["spec"]["containers"]}
        records = {r["build"]["image"]: r for name in generations if (r := self.records.get(name))}
        for image in records.keys() & in_use & self.manifest["images"].keys():
            seen = check_image(self.space, records[image], {pod["spec"]["nodeName"] for pod in running})
            if seen != self.manifest["images"][image]:
                problem = f"{image} now holds another release than its pods run, so no server was changed"
                raise ClusterError(problem, "give that release a tag of its own, and deploy it")

    def _check_image(self, record: Json) -> None:
        image = record["build"]["image"]
        if image not in self.manifest["images"]:
            pods = (self.before.pod(host) for host in self.orders)
            nodes = {pod["spec"]["nodeName"] for pod in pods if pod and "nodeName" in pod["spec"]}
            self.manifest["images"][image] = check_image(self.space, record, nodes)
        why = images.holes(layout_in(self.manifest).engine, image, self.manifest["images"][image])
        if why and not self.accepts_holes:
            raise ClusterError(f"{why}; no server was changed", images.REMEDY)
        if manifests.leaves_silo(self.manifest, image):
            problem = f"{image} is MinIO, which may misread the data and rules that Silo has written"
            fix = "stay on Silo. To leave it, copy the objects to a new tenant"
            raise ClusterError(f"{problem}; no server was changed", fix)
        if older := manifests.downgrade(self.manifest, image):
            release, newest = older
            problem = f"{image} is release {release}, older than {newest}, which may have rewritten the data"
            raise ClusterError(f"{problem}; no server was changed", f"roll forward: use {newest} or later")

    def _activate(self, active: Mapping[str, str], stopped: bool = False) -> None:
        space, layout = self.space, layout_in(self.manifest)
        for pool in (pool for pool in layout.pools if pool.name in active):
            template = self._record(active[pool.name])["template"]
            quota = workload.resource_quota(space.paths, layout, template)
            live = self.before.objects.get("ResourceQuota limits")
            if live and (quota is None or drift.edited_fields(quota, live)):
                space.delete(live)  # old and new pods may not both fit it; it returns once they are verified
            _put(space, workload.stateful_set(space.paths, layout, pool, template, stopped))

        def unseen() -> list[str]:
            sets = space.ours("StatefulSet")
            return [
                title(s) for s in sets if s["status"].get("observedGeneration") != s["metadata"]["generation"]
            ]

        if active:  # or a deleted pod could come back from the old template
            until(space, "be picked up", unseen)

    def _retire_pools(self) -> None:
        names = {pool.name for pool in layout_in(self.manifest).retired_pools}
        retired = names & self.manifest["pools"].keys()
        for name in retired:
            self.space.api.delete("StatefulSet", self.space.name, name)
            del self.manifest["pools"][name]
        if retired:
            self.space.save_manifest(self.manifest)

    def _restart(self) -> None:
        old = {cluster.pod_of(h): self.before.pod(h) for h, part in self.services.items() if part.restart}
        if any(pod and pod_state.is_ready(pod) for pod in old.values()):
            self._await_the_others(old.keys())
        for pod in filter(None, old.values()):
            self.space.delete(pod)
        replaced = {name: pod["metadata"]["uid"] if pod else None for name, pod in old.items()}
        await_pods(self.space, replaced, pod_state.has_started)

    def _await_the_others(self, leaving: Collection[str]) -> None:
        """A roll would otherwise take pods out of the Service faster than they join it again."""
        deadline = time.monotonic() + 2 * workload.JOINING_SECONDS

        def joining() -> list[str]:
            pods = self.space.ours("Pod") if time.monotonic() < deadline else []
            unready = (pod for pod in pods if pod_state.process_id(pod) and not pod_state.is_ready(pod))
            return [name for pod in unready if (name := pod["metadata"]["name"]) not in leaving]

        until(self.space, "join the Service", joining)

    def _reload(self) -> None:
        """Touching a pod has its kubelet refresh the Secret's files now, not in a minute or two."""
        hosts = [host for host, part in self.services.items() if part.reload and not part.restart]
        for _ in range(2 if hosts else 0):  # twice, in case the kubelet heard of the pod before the Secret
            time.sleep(0.5)
            for host in hosts:
                touch = {"s3fleet/reloaded": secrets.token_hex(4)}
                metadata = {"name": cluster.pod_of(host), "namespace": self.space.name, "annotations": touch}
                self.space.api.merge({"kind": "Pod", "metadata": metadata})

    def _await_stop(self) -> None:
        until(self.space, "stop", lambda: [title(found) for found in self.space.ours("Pod")])

    def _remove(self) -> None:
        for kind in SERVICE_KINDS:
            for found in self.space.ours(kind):
                self.space.delete(found)
        self._await_stop()
        self.manifest["pools"] = {}
        self.space.save_manifest(self.manifest)

    def _purge(self, is_meant: Callable[[str], bool]) -> None:
        clear_trials(self.space)  # a killed run's would hold on to their claims
        delete_claims(self.space, self.manifest["layout"]["id"], is_meant)


def mark_verified(space: Namespace, verdict: Edit) -> None:
    manifest = space.planned_manifest(verdict.revision)
    manifests.verify(manifest)
    manifests.note(manifest, {**verdict.record, "pending": False})
    snapshot = space.snapshot("Secret")
    template = snapshot.records[next(iter(manifest["pools"].values()))["active"]]["template"]
    if quota := workload.resource_quota(space.paths, layout_in(manifest), template):
        _put(space, quota)
    kept = {name for ids in manifest["pools"].values() for name in ids.values()}
    # An image that is no longer in use is checked again: its tag may have moved.
    in_use = template["spec"]["containers"][0]["image"]
    manifest["images"] = {image: seen for image, seen in manifest["images"].items() if image == in_use}
    space.save_manifest(manifest)
    for name in snapshot.records.keys() - kept:
        space.api.delete("Secret", space.name, workload.secret_name(name))


def remove_if_unused(space: Namespace) -> None:
    """After a purge. A namespace that someone else made, or that holds others' things, stays."""
    kinds = ("PersistentVolumeClaim", "Pod", "Secret", "Service", "StatefulSet")
    if space.revision() or not space.was_made_by_us() or any(map(space.every, kinds)):
        return
    space.api.delete("Namespace", "", space.name)
    until(space, "go", lambda: [f"namespace {space.name}"] if space.itself() else [])
