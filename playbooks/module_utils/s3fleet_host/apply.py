"""Carries out one order for each of a host's tenants. Every step is safe to repeat."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from . import accounts, claims, drives, files, generations, lease, machine, manifest, starters, takeover, tls
from .accounts import Account
from .site import HostProblem, Json, Service, Site, describe
from .supervisor import supervisor_for

_RELOAD_SECONDS = 30


def apply(site: Site, request: Json) -> Json:
    """Each tenant's files first; then the supervisor, once for all. A failure stops only its tenant."""
    with lease.guarded(site, request):
        starters.install(site, request["guard"])
        run = _Run(site, request["orders"])
        run.each(run.write_files, side_by_side=True)
        run.supervise()
        run.each(run.clear_away)
        saved, _ = manifest.load_each(site, request["orders"])
        revisions = {name: saved[name]["revision"] if name in saved else 0 for name in request["orders"]}
        return {"revisions": revisions, "errors": run.errors}


class _Run:
    def __init__(self, site: Site, orders: Json) -> None:
        self.site = site
        self.orders = orders
        self.supervisor = supervisor_for(site)
        self.manifests: dict[str, Json] = {}
        self.errors: Json = {}
        self._adding_users = threading.Lock()

    def each(self, step: Callable[[str, Json], None], side_by_side: bool = False) -> None:
        def attempt(tenant: str) -> None:
            try:
                step(tenant, self.orders[tenant])
            except (HostProblem, OSError, *manifest.SIGNS_OF_DAMAGE) as error:
                self.errors[tenant] = describe(error)

        due = [tenant for tenant in self.orders if tenant not in self.errors]
        if side_by_side and len(due) > 1:  # most of the time goes in waiting for syncs and reloads
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(8) as pool:
                list(pool.map(attempt, due))
        else:
            for tenant in due:
                attempt(tenant)

    def _named(self, *keys: str) -> list[Service]:
        return [
            Service(self.site, tenant, role)
            for tenant, order in self.orders.items()
            if tenant not in self.errors
            for key in keys
            for role in order[key]
        ]

    def write_files(self, tenant: str, order: Json) -> None:
        saved = self.manifests[tenant] = manifest.load_planned(self.site, tenant, order["revision"])
        if (order["restart"] or order["purge"]) and takeover.is_back(saved):
            unit = saved["layout"]["origin"]["unit"]
            raise HostProblem(f"{unit} is running or enabled again, on the same data", "stop and disable it")
        drives.expect_mounts(self.site, saved, order["mounts"])
        if "ports" in order["record"] and (order["claim"] or order["stage"] or order["activate"]):
            claims.check(self.site, tenant, order["record"])
        if not saved["revision"]:
            saved.update(order["record"], newest_release=None)
            drives.refuse_foreign(self.site, saved, order["claim"])
            manifest.save(self.site, saved)  # first, so that nothing exists that no manifest accounts for
        if order["stage"] or order["activate"] or order["claim"] or order["tls"]:
            groups = (saved["layout"].get("origin") or {}).get("groups", ())
            with self._adding_users:  # useradd fails while another has the password file
                owner = accounts.ensure(self.site, saved["user"], groups)
            self._prepare(saved, order, owner)
        if order["displace"]:
            takeover.displace(order["displace"], Service(self.site, tenant, "server").unit)
            saved["displaced"] = True
        if order["taken_over"]:
            saved["layout"]["origin"]["pending"] = False
        # Before the units: from here on the new generation may have run, whatever happens next.
        saved.update(order["record"])
        for role, generation in order["activate"].items():
            blank = {"verified": None, "previous": None}
            saved["services"].setdefault(role, blank)["active"] = generation
        manifest.save(self.site, saved)
        for role, generation in order["activate"].items():
            self._activate(Service(self.site, tenant, role), generation)
        for role in (*order["stop"], *order["remove"]):
            self.supervisor.set_enabled(Service(self.site, tenant, role), False)

    def _prepare(self, saved: Json, order: Json, owner: Account) -> None:
        tenant = saved["tenant"]
        if order["claim"]:
            drives.claim(self.site, saved, order["claim"], owner)
        if order["tls"]:
            tls.install(self.site, tenant, order["tls"], owner)
        for role, record in order["stage"].items():
            service = Service(self.site, tenant, role)
            generations.stage(service, record, owner)
            if saved["services"].get(role, {}).get("active") not in (None, record["id"]):
                generations.try_out(service, record, owner)
        for role, generation in order["activate"].items():
            if role not in order["stage"]:
                service = Service(self.site, tenant, role)
                generations.stage(service, generations.require(service, generation), owner)
        deployment = order["record"].get("layout", saved["layout"])["deployment_id"]
        if deployment:
            files.write(self.site.tenant(tenant) / "deployment-id", deployment, 0o644)
        if order["accept_empty"]:
            files.write(self.site.tenant(tenant) / "may-start-empty", "", 0o644)

    def _activate(self, service: Service, generation: str) -> None:
        record = generations.require(service, generation)
        files.link(service.folder / "current", generation)
        files.write(self.supervisor.unit_file(service), record["contents"][generations.UNIT], 0o644)
        self.supervisor.set_enabled(service, True)

    def supervise(self) -> None:
        if stopping := self._named("stop", "remove"):
            self.supervisor.stop(stopping)
            for service, state in self.supervisor.states(stopping).items():
                if state["pid"]:
                    problem = HostProblem(
                        f"{service.unit} did not stop", "see `systemctl status` on the host"
                    )
                    self.errors[service.tenant] = describe(problem)
        for service in self._named("remove"):
            files.remove(self.supervisor.unit_file(service))
        if self._named("activate", "remove"):
            self.supervisor.refresh()
        if starting := self._named("restart"):
            self.supervisor.restart(starting)
        self.each(self._reload, side_by_side=True)

    def _reload(self, tenant: str, order: Json) -> None:
        for role in order["reload"]:
            service = Service(self.site, tenant, role)
            running = generations.load(service, generations.started(service).get("generation"))
            # The signal kills a server that has not loaded TLS yet; one that listens has.
            if running and set(running["ports"]) & set(machine.listening_ports()):
                self._reload_and_wait(service)

    def _reload_and_wait(self, service: Service) -> None:
        outcomes = service.runtime / "reloads"
        before = files.read(outcomes)
        self.supervisor.reload(service)
        if before is None:
            return  # only a launcher reports them
        deadline = time.monotonic() + _RELOAD_SECONDS
        while (now := files.read(outcomes)) == before and time.monotonic() < deadline:
            time.sleep(0.02)
        if now == before or not (now or "").endswith("."):
            raise HostProblem(f"its {service.role} could not reload", f"see `s3fleet logs {service.tenant}`")

    def clear_away(self, tenant: str, order: Json) -> None:
        saved = self.manifests[tenant]
        for role in order["remove"]:
            files.remove(Service(self.site, tenant, role).folder)
            saved["services"].pop(role, None)
        if order["remove"]:
            if not saved["services"]:
                tls.remove(self.site, tenant)
            manifest.save(self.site, saved)
        if order["reinstate"]:
            drives.unmark(self.site, saved)
            takeover.reinstate(order["reinstate"])
        if order["purge"]:
            drives.purge(self.site, saved, order["purge"])
        if order["forget"]:
            accounts.remove(self.site, saved["user"])
            files.remove(self.site.tenant(tenant))
