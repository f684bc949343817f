"""Carries out one order for each of a host's tenants. Every step is safe to repeat."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from . import backups, binaries, drives, lease, manifest, records, routes, services, takeover, tls, volumes
from .manifest import Work
from .site import HostProblem, Json, Site, describe


def _each(*steps: tuple[str, Callable[[Work, Json], None]], at_once: int) -> Callable[[list[Work]], None]:
    """A step is given the order's part of its kind, if there is one. A failure stops only its tenant."""

    def take(work: Work) -> None:
        try:
            for kind, step in steps:
                if kind in work.order and not work.error:
                    step(work, work.order[kind])
        except (HostProblem, OSError, *manifest.SIGNS_OF_DAMAGE) as error:
            work.error = describe(error)

    def take_all(works: list[Work]) -> None:
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(take, works))

    return take_all


# The handlers of every kind of thing. In this order, a kill at any point leaves what a rerun repairs.
_STEPS = (
    _each(
        ("manifest", records.open_manifest),
        ("manifest", takeover.refuse_if_back),
        ("directories", drives.check),
        ("manifest", records.make_owner),  # first, so that nothing exists that no manifest accounts for
        ("volumes", volumes.provide),
        ("directories", drives.claim),
        ("certificate", tls.install),
        ("services", services.stage),
        ("manifest", records.note_deployment),
        ("directories", drives.allow_empty),
        ("takeover", takeover.take_over),
        ("volumes", volumes.rework),
        ("manifest", records.save_manifest),  # from here on the new generation may have run
        ("services", services.activate),
        at_once=8,  # most of the time goes in waiting for syncs and reloads
    ),
    services.supervise,
    _each(("services", services.reload), ("volumes", volumes.tidy), at_once=8),
    routes.apply,
    _each(("storeaccess", backups.open_store), ("backup", backups.apply), at_once=8),
    _each(
        ("services", services.remove),
        ("takeover", takeover.give_back),
        ("directories", volumes.purge),
        ("directories", drives.purge),
        ("manifest", volumes.forget),
        ("manifest", records.forget),
        at_once=1,
    ),
)


def apply(site: Site, request: Json) -> Json:
    with lease.guarded(site, request):
        binaries.install_starters(site, request["guard"])
        works = [Work(site, tenant, order) for tenant, order in request["orders"].items()]
        for step in _STEPS:
            step(works)
        saved, _ = manifest.load_each(site, request["orders"])
        revisions = {name: saved[name]["revision"] if name in saved else 0 for name in request["orders"]}
        return {"revisions": revisions, "errors": {work.tenant: work.error for work in works if work.error}}
